//! Holds the message schemas against the official ones, which lie in `../shared/spec/schemas`.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::strategy::{Union, ValueTree};
use proptest::test_runner::TestRunner;

use super::*;
use crate::content::items;

const ALWAYS: RangeInclusive<Revision> = V2024_11_05..=V2026_07_28;
const HANDSHAKES: RangeInclusive<Revision> = V2024_11_05..=V2025_11_25;
const STATELESS: RangeInclusive<Revision> = V2026_07_28..=V2026_07_28;
const WITH_TASKS: RangeInclusive<Revision> = V2025_11_25..=V2025_11_25;

/// Each definition, the way to its counterpart among the official ones, and the revisions that have it.
const PAIRS: &[(Definition, &str, RangeInclusive<Revision>)] = &[
    (RESULT, "Result", ALWAYS),
    (INITIALIZE_RESULT, "InitializeResult", HANDSHAKES),
    (DISCOVER_RESULT, "DiscoverResult", STATELESS),
    (TOOL, "Tool", ALWAYS),
    (LIST_TOOLS_RESULT, "ListToolsResult", ALWAYS),
    (CALL_TOOL_RESULT, "CallToolResult", ALWAYS),
    (LIST_RESOURCES_RESULT, "ListResourcesResult", ALWAYS),
    (RESOURCE_TEMPLATE, "ResourceTemplate", ALWAYS),
    (LIST_RESOURCE_TEMPLATES_RESULT, "ListResourceTemplatesResult", ALWAYS),
    (READ_RESOURCE_RESULT, "ReadResourceResult", ALWAYS),
    (LIST_PROMPTS_RESULT, "ListPromptsResult", ALWAYS),
    (GET_PROMPT_RESULT, "GetPromptResult", ALWAYS),
    (COMPLETE_RESULT, "CompleteResult", ALWAYS),
    (ANNOTATIONS, "TextContent/properties/annotations", ALWAYS),
    (ICONS, "Icons/properties/icons", V2025_11_25..=V2026_07_28),
    (NOTIFICATION_PARAMS, "ToolListChangedNotification/properties/params", ALWAYS),
    (PROGRESS_PARAMS, "ProgressNotification/properties/params", ALWAYS),
    (CANCELLED_PARAMS, "CancelledNotification/properties/params", ALWAYS),
    (RESOURCE_UPDATED_PARAMS, "ResourceUpdatedNotification/properties/params", ALWAYS),
    (LOG_MESSAGE_PARAMS, "LoggingMessageNotification/properties/params", ALWAYS),
    (ACKNOWLEDGED_PARAMS, "SubscriptionsAcknowledgedNotification/properties/params", STATELESS),
    (REQUEST_PARAMS, "ListRootsRequest/properties/params", ALWAYS),
    (SAMPLING_PARAMS, "CreateMessageRequest/properties/params", ALWAYS),
    (ELICIT_FORM_PARAMS, "ElicitRequest/properties/params", V2025_06_18..=V2025_06_18),
    (ELICIT_FORM_PARAMS, "ElicitRequestFormParams", V2025_11_25..=V2026_07_28),
    (ELICIT_URL_PARAMS, "ElicitRequestURLParams", V2025_11_25..=V2026_07_28),
    (INPUT_REQUEST, "InputRequest", STATELESS),
    (INPUT_REQUIRED_RESULT, "InputRequiredResult", STATELESS),
    (CREATE_TASK_RESULT, "CreateTaskResult", WITH_TASKS),
    (GET_TASK_RESULT, "GetTaskResult", WITH_TASKS),
    (GET_TASK_RESULT, "CancelTaskResult", WITH_TASKS),
    (GET_TASK_RESULT, "TaskStatusNotificationParams", WITH_TASKS),
    (LIST_TASKS_RESULT, "ListTasksResult", WITH_TASKS),
];

/// How many values are generated from a definition in each revision.
const GENERATED: usize = 25;

#[test]
#[ignore = "needs the official schemas"]
fn the_definitions_agree_with_the_official_schemas() {
    let official: BTreeMap<_, _> = Revision::ALL.map(|revision| (revision, Official::load(revision))).into();
    let mut runner = TestRunner::deterministic();
    let (mut disagreements, mut verdicts) = (BTreeMap::new(), [0_usize; 2]);
    for (definition, way, revisions) in PAIRS {
        let schemas = || official.range(revisions.clone());
        let mut values = examples(way);
        for (_, schema) in schemas() {
            let strategy = schema.strategy(&schema.reference(way));
            values.extend((0..GENERATED).map(|_| strategy.new_tree(&mut runner).unwrap().current()));
        }
        // Each revision also meets the values of the others, which tests the marks of since and until.
        let cases = with_mutants(values);
        for (&revision, schema) in schemas() {
            let (ours, theirs) = (definition.compile(Scope { revision, with_apart: true }), schema.validator(way));
            for (change, value) in &cases {
                let is_valid = theirs.is_valid(value);
                verdicts[usize::from(is_valid)] += 1;
                if ours.is_valid(value) != is_valid {
                    let why = ours.validate(value).and(theirs.validate(value)).map_err(|error| schema::explain(&error));
                    disagreements
                        .entry(format!("{revision} {way}: officially {is_valid}, {why:?}"))
                        .or_insert(change.clone());
                }
            }
        }
    }
    println!("{} invalid and {} valid cases", verdicts[0], verdicts[1]);
    assert!(disagreements.is_empty(), "{disagreements:#?}");
    assert!(verdicts.iter().all(|count| *count > 10_000), "too few cases of one kind: {verdicts:?}");
}

fn folder() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../shared/spec/schemas"].iter().collect()
}

fn read(path: PathBuf) -> Value {
    serde_json::from_str(&mcpgrill_core::input::read_file(&path).unwrap()).unwrap()
}

/// The official examples of a definition: its own, or those of the message that it is a part of.
fn examples(way: &str) -> Vec<Value> {
    let name = way.split('/').next().unwrap();
    let pointer = way[name.len()..].replace("/properties", "");
    let files = std::fs::read_dir(folder().join("2026-07-28-examples").join(name)).into_iter().flatten();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().filter_map(|path| read(path).pointer(&pointer).cloned()).collect()
}

struct Official(Value);

impl Official {
    fn load(revision: Revision) -> Self {
        let mut schema = read(folder().join(format!("{revision}.json")));
        // As generated it has no null and no fractions, which its TypeScript source allows.
        if let Some(any_json) = schema.pointer_mut("/$defs/JSONValue") {
            *any_json = json!({});
        }
        Self(schema)
    }

    fn reference(&self, way: &str) -> Value {
        let definitions = if self.0.get("$defs").is_some() { "$defs" } else { "definitions" };
        json!({"$ref": format!("#/{definitions}/{way}")})
    }

    fn validator(&self, way: &str) -> Validator {
        let mut schema = self.0.clone();
        // Until 2025-06-18 a notification's own definition does not repeat the `_meta` that it inherits.
        let inherited = Some("Notification/properties/params").filter(|base| way.ends_with(base));
        schema["allOf"] = [way].into_iter().chain(inherited).map(|way| self.reference(way)).collect();
        jsonschema::options().should_validate_formats(false).build(&schema).unwrap()
    }

    /// Values of `schema`, which has only the keywords that the official schemas use.
    fn strategy(&self, schema: &Value) -> BoxedStrategy<Value> {
        let each = |keyword| items(&schema[keyword]).map(|part| self.strategy(part)).collect::<Vec<_>>();
        if let Some(reference) = schema["$ref"].as_str() {
            return self.strategy(self.0.pointer(&reference[1..]).unwrap());
        } else if schema["anyOf"].is_array() {
            return Union::new(each("anyOf")).boxed();
        } else if schema["allOf"].is_array() {
            return each("allOf").prop_map(merged).boxed();
        } else if schema["enum"].is_array() || schema["const"].is_string() {
            return one_of(items(&schema["enum"]).chain(schema.get("const")).cloned().collect());
        }
        let kinds = items(&schema["type"]).chain([&schema["type"]]).filter(|kind| !kind.is_array());
        Union::new(kinds.map(|kind| match kind.as_str() {
            Some("object") => self.object(schema),
            Some("array") => prop::collection::vec(self.strategy(&schema["items"]), 0..4).prop_map(Value::from).boxed(),
            Some("string") => one_of(vec![json!("text")]),
            Some("integer") => one_of(vec![json!(0), json!(1)]),
            Some("number") => one_of(vec![json!(0.5), json!(1)]),
            Some("boolean") => one_of(vec![json!(true), json!(false)]),
            Some(_) => one_of(vec![Value::Null]),
            None => one_of(replacements()),
        }))
        .boxed()
    }

    fn object(&self, schema: &Value) -> BoxedStrategy<Value> {
        let named =
            schema["properties"].as_object().into_iter().flatten().map(|(name, member)| (name.as_str(), member));
        let members =
            named.chain(schema.get("additionalProperties").map(|member| ("other", member))).map(|(name, member)| {
                let is_required = items(&schema["required"]).any(|required| required == name);
                let name = name.to_owned();
                (self.strategy(member), prop::bool::weighted(0.8)).prop_map(move |(value, is_wanted)| {
                    if is_required || is_wanted { json!({&name: value}) } else { json!({}) }
                })
            });
        members.collect::<Vec<_>>().prop_map(merged).boxed()
    }
}

fn one_of(values: Vec<Value>) -> BoxedStrategy<Value> {
    prop::sample::select(values).boxed()
}

fn merged(objects: Vec<Value>) -> Value {
    Value::Object(objects.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect())
}

fn replacements() -> Vec<Value> {
    items(&json!([null, true, -1, 2, 0.5, "word", [], ["word"], [2], {}, {"other": 2}])).cloned().collect()
}

/// `values`, and for each kind of place in them one value with that place removed and one for each replacement.
fn with_mutants(values: Vec<Value>) -> Vec<(String, Value)> {
    let (mut cases, mut seen) = (Vec::new(), HashSet::new());
    for value in values {
        let mut found = Vec::new();
        places(&value, String::new(), String::new(), &mut found);
        for (pointer, _) in found.into_iter().filter(|(_, kind)| seen.insert(kind.clone())) {
            cases.extend(mutants(&value, &pointer));
        }
        cases.push((format!("unchanged: {value}"), value));
    }
    cases
}

/// The pointer to each place, and its kind: the way there with no indices, but with the members met on the way.
fn places(value: &Value, pointer: String, kind: String, found: &mut Vec<(String, String)>) {
    for (index, item) in items(value).enumerate() {
        places(item, format!("{pointer}/{index}"), format!("{kind}/*"), found);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        let case = format!("{} {} {}", value["type"], value["method"], value["enum"].is_array());
        places(member, format!("{pointer}/{}", key.replace('/', "~1")), format!("{kind}/{case} {key}"), found);
    }
    found.push((pointer, kind));
}

fn mutants(value: &Value, pointer: &str) -> Vec<(String, Value)> {
    let changed = |change: String, at: &str, edit: &dyn Fn(&mut Value)| {
        let mut mutant = value.clone();
        edit(mutant.pointer_mut(at).unwrap());
        (change, mutant)
    };
    let replaced =
        replacements().into_iter().map(|new| changed(format!("{pointer} = {new}"), pointer, &|old| *old = new.clone()));
    let removed = pointer.rsplit_once('/').map(|(parent, key)| {
        let remove =
            |parent: &mut Value| drop(parent.as_object_mut().map(|members| members.remove(&key.replace("~1", "/"))));
        changed(format!("{pointer} removed"), parent, &remove)
    });
    replaced.chain(removed).collect()
}
