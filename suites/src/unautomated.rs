//! The requirements that no check covers, and why.

use std::ops::RangeInclusive;

use mcpgrill_protocol::Revision;
use mcpgrill_protocol::Revision::*;

#[derive(Debug, Clone)]
pub struct Unautomated {
    pub id: &'static str,
    pub revisions: RangeInclusive<Revision>,
    /// The rule, as a statement of what holds.
    pub title: &'static str,
    /// Why no check covers it.
    pub reason: &'static str,
}

const BROWSER: &str = "It happens in a browser, outside the protocol";
const INSIDE: &str = "It happens inside the server, where no client can see";
const JUDGEMENT: &str = "It is a matter of judgement";
const NO_CRITERIA: &str = "The specification does not say what would meet it";
const NO_FIGURE: &str = "The specification gives no figure to hold a server to";
const NO_SCHEMA_SENT: &str = "No request of the core protocol gives the server a schema";

pub const UNAUTOMATED: &[Unautomated] = &[
    Unautomated {
        id: "jsonrpc/error-message-brief",
        revisions: V2024_11_05..=V2026_07_28,
        title: "An error's message is one short sentence",
        reason: "Nothing says how short is short",
    },
    Unautomated {
        id: "jsonschema/unsupported-dialect-error",
        revisions: V2025_11_25..=V2026_07_28,
        title: "A schema in a dialect that the server lacks gets an error which says so",
        reason: NO_SCHEMA_SENT,
    },
    Unautomated {
        id: "jsonschema/dialects-documented",
        revisions: V2025_11_25..=V2026_07_28,
        title: "The server's documentation names the dialects that it supports",
        reason: "It is about documentation",
    },
    Unautomated {
        id: "jsonschema/no-network-ref",
        revisions: V2026_07_28..=V2026_07_28,
        title: "A `$ref` is fetched from the network only if the operator asks for that",
        reason: NO_SCHEMA_SENT,
    },
    Unautomated {
        id: "jsonschema/validator-limits",
        revisions: V2026_07_28..=V2026_07_28,
        title: "The server bounds the work of validating against a schema",
        reason: NO_SCHEMA_SENT,
    },
    Unautomated {
        id: "meta/reverse-dns-prefix",
        revisions: V2025_11_25..=V2026_07_28,
        title: "A `_meta` prefix is a domain name written backwards",
        reason: "A list of labels does not show which way it reads",
    },
    Unautomated {
        id: "meta/reserved-keys-opaque",
        revisions: V2025_06_18..=V2026_07_28,
        title: "The server assumes nothing about the values of reserved `_meta` keys",
        reason: INSIDE,
    },
    Unautomated {
        id: "lifecycle/request-timeouts",
        revisions: V2024_11_05..=V2025_11_25,
        title: "The server gives up on a request of its own that goes unanswered",
        reason: NO_FIGURE,
    },
    Unautomated {
        id: "ping/sensible-use",
        revisions: V2024_11_05..=V2025_11_25,
        title: "The server's pings come at a moderate, adjustable rate",
        reason: NO_FIGURE,
    },
    Unautomated {
        id: "stateless/explicit-handles",
        revisions: V2026_07_28..=V2026_07_28,
        title: "State that spans requests is named by a handle which the client passes back",
        reason: "Only the application knows what state it keeps",
    },
    Unautomated {
        id: "errors/no-new-legacy-codes",
        revisions: V2026_07_28..=V2026_07_28,
        title: "No new meaning is given to a code from -32019 to -32000",
        reason: "A code does not show when it was introduced",
    },
    Unautomated {
        id: "stdio/no-oauth-flow",
        revisions: V2025_03_26..=V2026_07_28,
        title: "A stdio server takes its credentials from the environment",
        reason: INSIDE,
    },
    Unautomated {
        id: "http/binds-loopback",
        revisions: V2024_11_05..=V2026_07_28,
        title: "A local server listens on the loopback interface alone",
        reason: "It shows on the server's host, not in the protocol",
    },
    Unautomated {
        id: "http/event-id-names-stream",
        revisions: V2025_11_25..=V2025_11_25,
        title: "An event's id tells the server which stream it was on",
        reason: "Only the server can read its ids",
    },
    Unautomated {
        id: "cancel/reason-logged",
        revisions: V2024_11_05..=V2026_07_28,
        title: "The reason for a cancellation is logged",
        reason: INSIDE,
    },
    Unautomated {
        id: "progress/message-readable",
        revisions: V2025_03_26..=V2026_07_28,
        title: "A progress message tells a person something useful",
        reason: JUDGEMENT,
    },
    Unautomated {
        id: "progress/throttled",
        revisions: V2024_11_05..=V2026_07_28,
        title: "Progress is reported at a moderate rate",
        reason: NO_FIGURE,
    },
    Unautomated {
        id: "tools/header-annotation-not-secret",
        revisions: V2026_07_28..=V2026_07_28,
        title: "`x-mcp-header` marks no secret or personal argument",
        reason: "A schema does not say what is secret",
    },
    Unautomated {
        id: "tools/output-sanitized",
        revisions: V2024_11_05..=V2026_07_28,
        title: "A tool's output is sanitized",
        reason: NO_CRITERIA,
    },
    Unautomated {
        id: "resources/https-only-if-fetchable",
        revisions: V2024_11_05..=V2026_07_28,
        title: "A resource has an https URI only if the client can fetch it there",
        reason: "It would take requests to other hosts than the target",
    },
    Unautomated {
        id: "prompts/injection-guarded",
        revisions: V2024_11_05..=V2026_07_28,
        title: "What goes into and comes out of a prompt is checked for injection",
        reason: NO_CRITERIA,
    },
    Unautomated {
        id: "completion/ranked",
        revisions: V2024_11_05..=V2026_07_28,
        title: "The best suggestions come first",
        reason: JUDGEMENT,
    },
    Unautomated {
        id: "logging/hygiene",
        revisions: V2024_11_05..=V2026_07_28,
        title: "Log messages are moderate in number, give context and keep their logger names",
        reason: NO_FIGURE,
    },
    Unautomated {
        id: "deprecated/not-newly-adopted",
        revisions: V2026_07_28..=V2026_07_28,
        title: "A new server does not start to use a deprecated feature",
        reason: "A server does not show its age, and an old one may use them",
    },
    Unautomated {
        id: "sampling/tool-loop-bounded",
        revisions: V2025_11_25..=V2026_07_28,
        title: "A loop of sampling and tool use has a limit",
        reason: NO_FIGURE,
    },
    Unautomated {
        id: "sampling/content-validated",
        revisions: V2024_11_05..=V2026_07_28,
        title: "The server checks what the model returned before it uses it",
        reason: INSIDE,
    },
    Unautomated {
        id: "sampling/sensitive-data-care",
        revisions: V2024_11_05..=V2026_07_28,
        title: "Sensitive data in a sampling request is handled with care",
        reason: NO_CRITERIA,
    },
    Unautomated {
        id: "elicitation/no-links-in-forms",
        revisions: V2025_11_25..=V2026_07_28,
        title: "A form holds no link for the user to follow",
        reason: "A URL in a text need not be meant for following",
    },
    Unautomated {
        id: "elicitation/no-secrets-requested",
        revisions: V2025_06_18..=V2026_07_28,
        title: "A form asks for no password, key or payment detail",
        reason: "A field's name does not prove what it is for",
    },
    Unautomated {
        id: "elicitation/bound-to-user",
        revisions: V2025_11_25..=V2026_07_28,
        title: "Only the user who began a URL elicitation can finish it",
        reason: BROWSER,
    },
    Unautomated {
        id: "elicitation/third-party-credentials-stay",
        revisions: V2025_11_25..=V2026_07_28,
        title: "Credentials from a URL elicitation stay on the server",
        reason: BROWSER,
    },
    Unautomated {
        id: "tasks/internal-error-code",
        revisions: V2025_11_25..=V2025_11_25,
        title: "A task method that fails inside the server answers -32603",
        reason: "No request can bring that failure about",
    },
    Unautomated {
        id: "tasks/resource-limits",
        revisions: V2025_11_25..=V2025_11_25,
        title: "The number, rate and lifetime of tasks are limited",
        reason: NO_FIGURE,
    },
    Unautomated {
        id: "auth/scope-challenge-consistent",
        revisions: V2025_11_25..=V2026_07_28,
        title: "Challenges choose their scopes in one consistent way",
        reason: JUDGEMENT,
    },
    Unautomated {
        id: "auth/secure-handling",
        revisions: V2025_03_26..=V2026_07_28,
        title: "Tokens are stored securely",
        reason: INSIDE,
    },
    Unautomated {
        id: "auth/proxy-consent",
        revisions: V2025_06_18..=V2026_07_28,
        title: "A proxy asks for the user's consent for each client",
        reason: BROWSER,
    },
    Unautomated {
        id: "auth/token-lifetime",
        revisions: V2025_03_26..=V2025_03_26,
        title: "Tokens expire and are rotated",
        reason: NO_FIGURE,
    },
    Unautomated {
        id: "auth/third-party-binding",
        revisions: V2025_03_26..=V2025_03_26,
        title: "A token lasts no longer than the third-party token behind it",
        reason: INSIDE,
    },
];
