//! A schema read once into numbered nodes, with every reference resolved.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use jsonschema::{Draft, Registry};
use regex::bytes::Regex;
use serde_json::Value;
use smart_default::SmartDefault;

use super::kinds::Kinds;
use super::numbers::Limits;
use super::pattern::Pattern;
use crate::harmless::ascii_regex;

/// A node's position. The root is 0.
pub(super) type Id = usize;

const BASE: &str = "json-schema:///";
/// How deep a value may nest, which ends schemas that require themselves.
pub(super) const DEEPEST: usize = 24;

/// Descriptions often quote a value that works.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r#"\B['"`]([\w/:.+-]{1,40})['"`]"#));

/// The least and most of a length or count.
#[derive(Debug, Clone, Copy, SmartDefault)]
pub(super) struct Span(pub usize, #[default(usize::MAX)] pub usize);

impl Span {
    fn read(schema: &Value, least: &str, most: &str) -> Self {
        let bound = |keyword: &str| schema[keyword].as_f64().map(|bound| bound as usize);
        Self(bound(least).unwrap_or(0), bound(most).unwrap_or(usize::MAX))
    }

    pub fn common(spans: impl Iterator<Item = Self>) -> Self {
        spans.fold(Self::default(), |a, b| Self(a.0.max(b.0), a.1.min(b.1)))
    }

    pub fn holds(self, size: usize) -> bool {
        (self.0..=self.1).contains(&size)
    }
}

/// The keywords that generation can work towards. The validator sees to the rest, such as `not`.
#[derive(Debug, Default)]
pub(super) struct Node {
    /// The property that leads here.
    pub name: String,
    /// What `type` rules out, and what the other keywords speak of.
    pub excluded: Kinds,
    pub hinted: Kinds,
    pub options: Option<Vec<Value>>,
    pub examples: Vec<Value>,
    /// The values that its description quotes.
    pub quoted: Vec<Value>,
    pub has_default: bool,
    pub limits: Limits,
    pub length: Span,
    pub pattern: Option<Pattern>,
    pub format: Option<String>,
    pub prefix: Vec<Id>,
    pub items: Option<Id>,
    pub contains: Option<(Id, usize)>,
    pub count: Span,
    pub is_unique: bool,
    pub properties: Vec<(String, Id)>,
    pub patterned: Vec<(Pattern, Id)>,
    pub additional: Option<Id>,
    pub unevaluated: Option<Id>,
    pub names: Option<Id>,
    pub required: BTreeSet<String>,
    pub dependent: Vec<(String, BTreeSet<String>)>,
    pub size: Span,
    /// Nodes that hold as well.
    pub all: Vec<Id>,
    /// For each keyword that offers a choice, the nodes of each alternative.
    pub choices: Vec<(&'static str, Vec<Vec<Id>>)>,
    /// How deep its shallowest value nests.
    pub height: usize,
}

/// Nothing is fetched: the registry holds this one document.
pub(super) fn read(root: &Value, draft: Draft) -> Result<Vec<Node>, jsonschema::ReferencingError> {
    let registry = Registry::new().draft(draft).add(BASE, draft.create_resource_ref(root))?.prepare()?;
    let (root, resolver, draft) = registry.resolver(jsonschema::uri::from_str(BASE)?).lookup("#")?.into_inner();
    let mut found = vec![(root, resolver, draft, String::new())];
    let mut ids = HashMap::from([(std::ptr::from_ref(root), 0)]);
    let mut nodes = Vec::new();
    while let Some((schema, resolver, draft, name)) = found.get(nodes.len()).cloned() {
        let mut number = |schema, resolver, draft, name: &str| {
            *ids.entry(std::ptr::from_ref(schema)).or_insert_with(|| {
                found.push((schema, resolver, draft, name.to_owned()));
                found.len() - 1
            })
        };
        let target = schema["$ref"].as_str().map(|reference| resolver.lookup(reference)).transpose()?;
        let referred = target.map(|it| it.into_inner()).map(|(it, resolver, draft)| number(it, resolver, draft, &name));
        let ignores_siblings = matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7) && referred.is_some();
        let mut node = Node::plain(if ignores_siblings { &Value::Null } else { schema });
        if !ignores_siblings {
            node.link(schema, &mut |child, own_name| {
                let inner = resolver.in_subresource(draft.create_resource_ref(child));
                number(child, inner.unwrap_or_else(|_| resolver.clone()), draft, own_name.unwrap_or(&name))
            });
        }
        node.all.extend(referred);
        nodes.push(Node { name, ..node });
    }
    measure(&mut nodes);
    Ok(nodes)
}

impl Node {
    /// Reads the keywords that hold no schema.
    fn plain(schema: &Value) -> Self {
        let dependent = ["dependentRequired", "dependencies"].into_iter().flat_map(|keyword| members(&schema[keyword]));
        let description = schema["description"].as_str().unwrap_or_default().as_bytes();
        let quoted = QUOTED.captures_iter(description).map(|found| String::from_utf8_lossy(&found[1]).into());
        Self {
            excluded: Kinds::excluded_by(schema),
            hinted: Kinds::hinted_by(schema),
            options: schema.get("const").map(|only| vec![only.clone()]).or_else(|| schema["enum"].as_array().cloned()),
            examples: items(&schema["examples"]).chain(schema.get("default")).cloned().collect(),
            quoted: quoted.collect(),
            has_default: schema.get("default").is_some(),
            limits: Limits::read(schema),
            length: Span::read(schema, "minLength", "maxLength"),
            pattern: schema["pattern"].as_str().map(Pattern::new),
            format: schema["format"].as_str().or(schema["contentEncoding"].as_str()).map(str::to_owned),
            count: Span::read(schema, "minItems", "maxItems"),
            is_unique: schema["uniqueItems"] == true,
            required: strings(&schema["required"]),
            dependent: dependent.map(|(name, needed)| (name.clone(), strings(needed))).collect(),
            size: Span::read(schema, "minProperties", "maxProperties"),
            height: DEEPEST,
            ..Self::default()
        }
    }

    /// Reads the keywords that hold schemas. `number` gives the id of one, and takes its property's name.
    fn link<'a>(&mut self, schema: &'a Value, number: &mut dyn FnMut(&'a Value, Option<&str>) -> Id) {
        self.properties = members(&schema["properties"]).map(|(k, v)| (k.clone(), number(v, Some(k)))).collect();
        let mut id = |child: &'a Value| (child.is_object() || child.is_boolean()).then(|| number(child, None));
        let is_tuple = schema["items"].is_array();
        self.prefix = items(&schema[if is_tuple { "items" } else { "prefixItems" }]).filter_map(&mut id).collect();
        self.items = id(&schema[if is_tuple { "additionalItems" } else { "items" }]);
        self.contains = id(&schema["contains"]).zip(Some(schema["minContains"].as_f64().unwrap_or(1.0) as usize));
        let patterned = members(&schema["patternProperties"]);
        self.patterned = patterned.filter_map(|(pattern, child)| Some((Pattern::new(pattern), id(child)?))).collect();
        self.additional = id(&schema["additionalProperties"]);
        self.unevaluated = id(&schema["unevaluatedProperties"]).or_else(|| id(&schema["unevaluatedItems"]));
        self.names = id(&schema["propertyNames"]);
        self.all = items(&schema["allOf"]).filter_map(&mut id).collect();
        for keyword in ["anyOf", "oneOf"].into_iter().filter(|keyword| schema[keyword].is_array()) {
            self.choices.push((keyword, items(&schema[keyword]).filter_map(&mut id).map(|one| vec![one]).collect()));
        }
        if let Some(condition) = id(&schema["if"]) {
            let met = [condition].into_iter().chain(id(&schema["then"])).collect();
            self.choices.push(("if", vec![met, Vec::from_iter(id(&schema["else"]))]));
        }
        for keyword in ["dependentSchemas", "dependencies"] {
            let dependents = members(&schema[keyword]).filter_map(|(_, child)| id(child));
            self.choices.extend(dependents.map(|dependent| (keyword, vec![vec![dependent], vec![]])));
        }
    }
}

/// Works out each height, so that a recursive schema can be steered to its end.
fn measure(nodes: &mut [Node]) {
    for _ in 0..DEEPEST {
        for id in (0..nodes.len()).rev() {
            let node = &nodes[id];
            let required = node.properties.iter().filter(|(name, _)| node.required.contains(name)).map(|(_, id)| *id);
            let inside = required.chain(node.items.filter(|_| node.count.0 > 0)).map(|id| 1 + nodes[id].height);
            let chosen = node.choices.iter().filter_map(|(_, ways)| ways.iter().map(|way| height(nodes, way)).min());
            nodes[id].height = inside.chain(chosen).fold(height(nodes, &node.all), usize::max).min(DEEPEST);
        }
    }
}

pub(super) fn height(nodes: &[Node], ids: &[Id]) -> usize {
    ids.iter().map(|&id| nodes[id].height).max().unwrap_or(0)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn strings(value: &Value) -> BTreeSet<String> {
    items(value).filter_map(Value::as_str).map(str::to_owned).collect()
}
