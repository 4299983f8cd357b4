use std::sync::Arc;
use std::time::Duration;

use mcpgrill_protocol::Transport;
use mcpgrill_protocol::surface::{Surface, Tool};
use serde_json::{Value, json};

use crate::Status::{Changed, Dropped, Refused, Works};
use crate::observed::{Call, SignIn};
use crate::{Observed, Profile, Status, causes, judge};

fn tool(name: &str, schema: Value) -> Value {
    json!({"name": name, "description": "Does it.", "inputSchema": schema, "annotations": {"readOnlyHint": true}})
}

fn named(name: &str) -> Value {
    tool(name, json!({"type": "object", "properties": {}}))
}

fn taking(argument: Value) -> Value {
    tool("t", json!({"type": "object", "properties": {"a": argument}}))
}

fn server(name: &str, tools: impl IntoIterator<Item = Value>) -> Observed {
    let tools: Vec<_> = tools.into_iter().map(Tool).collect();
    let surface =
        Surface { capabilities: json!({"tools": {}}), tool_pages: vec![tools.len()], tools, ..Surface::default() };
    Observed::new(Some(name), Arc::new(surface), Transport::Http)
}

fn with(mut server: Observed, edit: impl FnOnce(&mut Observed)) -> Observed {
    edit(&mut server);
    server
}

fn statuses(client: &str, servers: &[Observed]) -> Vec<Status> {
    let profile = Profile::built_in(client).unwrap();
    judge(&profile, servers).iter().flat_map(|judgement| &judgement.tools).map(|tool| tool.status).collect()
}

/// The name and the schema that the model gets for the first tool.
fn sent(client: &str, server: Observed) -> (String, Value) {
    let (profile, servers) = (Profile::built_in(client).unwrap(), [server]);
    let first = judge(&profile, &servers).remove(0).tools.remove(0);
    (first.name.into_owned(), first.schema.into_owned())
}

fn all_profiles() -> Vec<Profile> {
    Profile::names().map(|name| Profile::built_in(name).unwrap()).collect()
}

/// Each client but Coze that finds fault, with the causes.
fn complaints(profiles: &[Profile], server: &Observed) -> String {
    let own = |profile: &Profile| {
        let hits = judge(profile, std::slice::from_ref(server)).remove(0).hits;
        let mut ids: Vec<_> = hits.iter().filter_map(|hit| hit.rule.cause()?.id.strip_prefix("clients/")).collect();
        ids.dedup();
        (!ids.is_empty()).then(|| format!("{} {}", profile.name, ids.join("+")))
    };
    profiles.iter().filter(|profile| profile.name != "coze").filter_map(own).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_rule_has_its_version_date_and_source_and_every_cause_a_rule() {
    let profiles = all_profiles();
    assert!(profiles.iter().map(|profile| profile.name.as_str()).eq(Profile::names()));
    let rules = || profiles.iter().flat_map(|profile| &profile.rules);
    for rule in rules() {
        assert!([&rule.version, &rule.date, &rule.source].iter().all(|it| !it.is_empty()), "{}", rule.does);
    }
    for cause in causes::ALL {
        assert!(rules().any(|rule| rule.cause() == Some(cause)), "{}", cause.id);
    }
}

#[test]
fn each_fault_troubles_the_clients_that_it_should_and_a_sound_server_none() {
    let sound = || server("shop", [taking(json!({"type": "string", "title": "A", "description": "An a"}))]);
    let listing = |tool| server("shop", [tool]);
    let surface = |edit: fn(&mut Surface)| with(sound(), |it| edit(Arc::make_mut(&mut it.surface)));
    let called = |seconds, result: Value| {
        with(sound(), |it| drop(it.calls.insert("t".into(), vec![Call::new(Duration::from_secs(seconds), &result)])))
    };
    let text = |text: String| json!({"content": [{"type": "text", "text": text}]});
    let oauth = |metadata| with(sound(), |it| it.sign_in = SignIn::OAuth(metadata));
    let root = |more: Value| {
        let mut listed = taking(json!({"type": ["string", "null"]}));
        listed["inputSchema"].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        listing(listed)
    };
    let cases = [
        (sound(), ""),
        (called(1, json!({"content": [{"type": "text", "text": "{\"a\": 1}"}], "structuredContent": {"a": 1}})), ""),
        (called(1, json!({"content": [{"type": "text", "text": "x"}], "structuredContent": {"result": "x"}})), ""),
        (oauth(json!({"registration_endpoint": "x", "code_challenge_methods_supported": ["S256"]})), ""),
        (
            listing(named("a.b")),
            "claude-desktop tool-name, cursor tool-name, langchain tool-name, openai-agents tool-name",
        ),
        (
            server("shop", [named("a-b"), named("a_b"), named("a_b")]),
            "claude-code names-distinct, codex names-distinct, gemini-cli names-distinct, vscode names-distinct, \
             langchain names-distinct, openai-agents names-distinct",
        ),
        (listing(with_member(named("t"), "description", Value::Null)), "gemini-cli tool-definition"),
        (listing(with_member(named("t"), "description", "x".repeat(4097).into())), "claude-code description-length"),
        (listing(with_member(named("t"), "annotations", json!({}))), "chatgpt read-only-hint"),
        (
            listing(taking(json!({"type": "array"}))),
            "codex array-items, vscode array-items, windsurf array-items, langchain array-items, \
             openai-agents array-items",
        ),
        (
            listing(taking(json!({"type": "int"}))),
            "claude-code schema-valid, claude-desktop schema-valid, codex schema-valid, vscode schema-valid, \
             windsurf schema-valid, dify schema-valid",
        ),
        (listing(taking(json!(true))), "codex types-stated, gemini-cli types-stated"),
        (listing(taking(json!({"type": "string", "format": "date"}))), "codex keywords-shown"),
        (listing(taking(json!({"type": "string", "description": "x".repeat(5000)}))), "codex tool-size"),
        (listing(taking(json!({"$ref": "#/nowhere"}))), "langchain references"),
        (root(json!({"properties": {"config": {"type": "string"}}})), "langchain argument-name"),
        (root(json!({"required": ["a"]})), "dify required-null"),
        (
            root(json!({"anyOf": [{"required": ["a"]}]})),
            "claude-code plain-root, claude-desktop plain-root, codex plain-root, vscode plain-root, \
             langchain plain-root, openai-agents plain-root",
        ),
        (surface(|it| it.tool_pages = vec![0, 1]), "gemini-cli one-page, dify one-page"),
        (surface(|it| it.capabilities = json!({})), "claude-code tools-declared, gemini-cli tools-declared"),
        (server("shop", (0..101).map(|n| named(&format!("t{n}")))), "cursor tool-count, windsurf tool-count"),
        (with(sound(), |it| it.start = Some(Duration::from_secs(6))), "codex start-time, openai-agents start-time"),
        (with(sound(), |it| it.transport = Transport::Stdio), "dify transport"),
        (
            with(sound(), |it| (it.transport, it.path) = (Transport::Sse, "/mcp".into())),
            "codex transport, dify transport",
        ),
        (with(sound(), |it| it.is_on_loopback = true), "claude-desktop reachable"),
        (with(sound(), |it| it.sign_in = SignIn::Key), "chatgpt sign-in"),
        (
            oauth(json!({"grant_types_supported": ["client_credentials"]})),
            "claude-code sign-in, claude-desktop sign-in, chatgpt sign-in",
        ),
        (called(6, text("x".into())), "openai-agents call-time"),
        (called(1, text("x".repeat(40_001))), "codex result-size, gemini-cli result-size, vscode result-size"),
        (
            called(1, json!({"content": [], "structuredContent": {}})),
            "gemini-cli result-form, langchain result-form, openai-agents result-form, dify result-form",
        ),
    ];
    let profiles = all_profiles();
    for (server, expected) in cases {
        assert_eq!(complaints(&profiles, &server), expected);
    }
}

fn with_member(mut tool: Value, key: &str, value: Value) -> Value {
    tool[key] = value;
    tool
}

#[test]
fn names_are_those_that_the_real_clients_sent() {
    let name = |client, tools: &[&str]| sent(client, server("srv", tools.iter().map(|name| named(name)))).0;
    assert_eq!(name("claude-code", &["e😀"]), "mcp__srv__e__");
    assert_eq!(name("codex", &["a.b", "a-b"]), "mcp__srv__a_b_7c8adfa3e172");
    assert_eq!(name("codex", &[&"M".repeat(119)]), format!("mcp__srv__{}_d7967c86c10e", "M".repeat(105)));
    assert_eq!(name("gemini-cli", &[&"O".repeat(56)]), format!("mcp_srv_{}...{}", "O".repeat(22), "O".repeat(30)));
}

#[test]
fn of_two_names_that_become_one_each_client_keeps_its_own() {
    let pair = [server("shop", [named("查询"), named("删除")])];
    assert_eq!(statuses("claude-code", &pair), [Works, Dropped]);
    assert_eq!(statuses("gemini-cli", &pair), [Dropped, Works]);
    assert_eq!(statuses("codex", &pair), [Works, Works]);
}

#[test]
fn a_rewrite_that_loses_nothing_leaves_a_tool_working() {
    let defined = json!({"type": "object", "title": "T", "properties": {"a": {"$ref": "#/$defs/A"}},
        "$defs": {"A": {"const": "x"}, "Unused": {"type": "array"}}});
    let listing = || server("shop", [tool("t", defined.clone())]);
    assert_eq!(sent("langchain", listing()).1, json!({"type": "object", "properties": {"a": {"const": "x"}}}));
    assert_eq!(sent("codex", listing()).1["$defs"], json!({"A": {"type": "string", "enum": ["x"]}}));
    for client in ["langchain", "codex", "vscode"] {
        assert_eq!(statuses(client, &[listing()]), [Works], "{client}");
    }
}

#[test]
fn a_large_schema_counts_as_changed_only_if_something_is_taken_out() {
    let values = json!({"type": "string", "enum": ["x".repeat(6000)]});
    let described = with_member(values.clone(), "description", "Which".into());
    assert_eq!(statuses("codex", &[server("a", [taking(values)]), server("b", [taking(described)])]), [Works, Changed]);
}

#[test]
fn a_refused_request_takes_every_server_with_it_and_a_dropped_server_only_itself() {
    let beside = |odd| [server("a", [odd]), server("b", [named("sound")])];
    assert_eq!(statuses("vscode", &beside(taking(json!({"type": "array"})))), [Refused, Refused]);
    assert_eq!(statuses("gemini-cli", &beside(taking(json!(true)))), [Refused, Works]);
    assert_eq!(statuses("langchain", &beside(named("sound"))), [Dropped, Works]);
    assert_eq!(statuses("vscode", &beside(named("sound"))), [Works, Works]);
}

#[test]
fn references_that_multiply_or_chain_without_end_are_bounded() {
    let chain = |links: usize, fan: usize| {
        let link = |n: usize| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", (n + 1) % links)}); fan]});
        let definitions = Value::from_iter((0..links).map(|n| (n.to_string(), link(n))));
        tool("t", json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": definitions}))
    };
    for listed in [chain(40, 2), chain(2000, 1)] {
        let most = 200 * listed.to_string().len();
        assert!(sent("langchain", server("shop", [listed])).1.to_string().len() < most);
    }
}

#[test]
fn no_profile_panics_on_a_definition_of_any_shape() {
    let odd = [json!(null), json!(true), json!(1), json!("é"), json!([]), json!([[], 1]), json!({"é": null})];
    let keywords = ["type", "properties", "items", "required", "anyOf", "allOf", "$ref", "$defs", "const", "title"];
    let mut tools = odd.to_vec();
    for value in &odd {
        tools.extend([tool("é", value.clone()), taking(value.clone())]);
        for keyword in keywords {
            let schema = with_member(json!({"type": "object"}), keyword, value.clone());
            tools.extend([taking(schema.clone()), tool("t", schema)]);
        }
    }
    // Distinct names, so that no tool is dropped before the rules on schemas.
    tools
        .iter_mut()
        .enumerate()
        .filter(|(_, it)| it.is_object())
        .for_each(|(n, it)| it["name"] = format!("é{n}").into());
    let servers = [server("shop", tools.clone())];
    for profile in all_profiles() {
        assert_eq!(judge(&profile, &servers)[0].tools.len(), tools.len());
    }
}
