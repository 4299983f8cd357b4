//! The probes and policies of a new target file. Only what was seen to work is switched on.

use mcpgrill_core::config::Probe;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::Globs;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::tool_policy::{Access, ToolPolicy};
use serde_json::{Map, Value, json};

use super::{Survey, inline};

const NAMED_TOOLS: usize = 20;
const CREATING_VERBS: &[&str] = &["add", "book", "create", "insert", "new", "place", "post", "send", "submit"];
const TENANT_WORDS: &[&str] = &["account", "customer", "organi", "org_", "tenant", "workspace"];
const UNNAMED_CALL: &str = r#"{ tool = "…", arguments = {} }"#;

pub fn to_toml(target: &Target, survey: &Survey) -> String {
    let tools = &survey.surface.tools;
    let policy = target.tool_policy(tools).sandboxed(false);
    // A probe is called many times, so only a tool that may be called anyway is suggested as one.
    let callable: Vec<_> = tools.iter().filter(|tool| policy.may_pick(tool.name())).cloned().collect();
    let is_mild =
        |tool: &&Tool| policy.may_call_as_given(tool.name()) && tool["annotations"]["destructiveHint"] != true;
    let mild: Vec<_> = tools.iter().filter(is_mild).cloned().collect();
    let sections = [rules(target, &policy, tools), probes(survey, &callable), policies(target, &mild)];
    sections.map(|lines| format!("\n{}\n", lines.join("\n"))).concat()
}

fn rules(target: &Target, policy: &ToolPolicy, tools: &[Tool]) -> Vec<String> {
    let named = |key: &str, is_wanted: &dyn Fn(&Tool) -> bool, most: usize| {
        let names = tools.iter().filter(|tool| is_wanted(tool)).map(Tool::name).filter(|name| inline(name).is_some());
        let names: Vec<_> = names.take(most).map(Globs::escape).collect();
        inline(&names).filter(|_| !names.is_empty()).map(|names| format!("{key} = {names}"))
    };
    let (allow, deny) = (&target.tools.allow, &target.tools.deny);
    let is_left_alone = |tool: &Tool| policy.access(tool.name()) == Access::Unknown;
    let mut lines = vec![
        "[tools]".to_owned(),
        "# Only tools that are marked read-only and closed-world, allowed here, or named in a probe are called."
            .to_owned(),
    ];
    let allowed = named("allow", &|tool| allow.matches(tool.name()), usize::MAX);
    lines.extend(allowed.or_else(|| named("# allow", &is_left_alone, NAMED_TOOLS)));
    lines.push(named("deny", &|tool| deny.matches(tool.name()), usize::MAX).unwrap_or("# deny = []".to_owned()));
    lines
}

fn probes(survey: &Survey, tools: &[Tool]) -> Vec<String> {
    let reader = first(tools, Tool::is_read_only).or(tools.first());
    let look_up =
        first(tools, |tool| arguments(tool).any(|name| name == "id" || name.ends_with("_id") || name.ends_with("Id")));
    vec![
        "[probes]".to_owned(),
        "# Calls that let more checks run. \"{unique}\" becomes a new marker at each call. A quick one that succeeds:"
            .to_owned(),
        survey
            .ok
            .as_ref()
            .and_then(written)
            .map_or_else(|| format!("# ok = {}", example(reader)), |ok| format!("ok = {ok}")),
        "# One that fails inside the tool, such as a look-up that finds nothing:".to_owned(),
        format!("# failing = {}", shown(look_up.map(blank))),
        "# One that takes a second or two, to test progress, cancellation and overlapping calls:".to_owned(),
        format!("# slow = {}", example(first(tools, Tool::seems_slow))),
    ]
}

fn policies(target: &Target, tools: &[Tool]) -> Vec<String> {
    let creates = |tool: &Tool| CREATING_VERBS.iter().any(|verb| tool.name().to_ascii_lowercase().starts_with(verb));
    let create = example(first(tools, creates));
    let tenant_argument = |tool: &Tool| {
        let names_a_tenant = |name: &&str| TENANT_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word));
        arguments(tool).find(names_a_tenant).and_then(|name| inline(&name))
    };
    let mut lines = vec![
        "# Promises for mcpgrill to try to break. Keep those that the server makes.".to_owned(),
        "# [policy.rate_limit]\n# calls = 20\n# per = \"1s\"".to_owned(),
        format!("#\n# [policy.idempotency]\n# create = {create}"),
        "#\n# [policy.audit]\n# file = \"audit.jsonl\"".to_owned(),
    ];
    if target.url.is_some() {
        let list = first(tools, |tool| !creates(tool) && tenant_argument(tool).is_some());
        lines.push(format!("#\n# [policy.tenants]\n# create = {create}\n# list = {}", example(list)));
        lines.extend(list.and_then(tenant_argument).map(|name| format!("# argument = {name}")));
        lines.push(
            "#\n# Tokens to test authorization with. Or pass {issuer} to the server, and mcpgrill mints them.".into(),
        );
        lines.push("# [auth.tokens]\n# valid = \"${TOKEN}\"\n# other_tenant = \"${OTHER_TENANT_TOKEN}\"".to_owned());
    }
    lines
}

fn first(tools: &[Tool], is_wanted: impl Fn(&Tool) -> bool) -> Option<&Tool> {
    tools.iter().find(|tool| is_wanted(tool))
}

fn arguments(tool: &Tool) -> impl Iterator<Item = &str> {
    tool["inputSchema"]["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}

/// A call of `tool` for the user to finish.
fn example(tool: Option<&Tool>) -> String {
    shown(tool.map(|tool| Probe::sample(tool).unwrap_or_else(|| blank(tool))))
}

fn blank(tool: &Tool) -> Probe {
    let required = tool["inputSchema"]["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let arguments = required.map(|name| (name.to_owned(), json!("…"))).collect();
    Probe { tool: Some(tool.name().to_owned()), arguments, ..Probe::default() }
}

fn shown(call: Option<Probe>) -> String {
    call.as_ref().and_then(written).unwrap_or(UNNAMED_CALL.to_owned())
}

fn written(call: &Probe) -> Option<String> {
    Some(format!("{{ tool = {}, arguments = {} }}", inline(&call.tool)?, inline(&call.arguments)?))
}
