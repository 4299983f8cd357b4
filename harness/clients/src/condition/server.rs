//! Conditions on a server as a whole.

use mcpgrill_protocol::Transport::{Http, Sse};
use mcpgrill_protocol::tokens;
use serde_json::Value;

use super::Condition::{self, *};
use super::over;
use crate::observed::{Observed, SignIn, length};
use crate::offered::Offered;

pub fn find(condition: &Condition, server: &Observed, all_tools: &[&mut Offered]) -> Option<String> {
    let (surface, transport) = (&server.surface, server.transport);
    match condition {
        Always => Some("whatever the server does".to_owned()),
        LoopbackAddress => server.is_on_loopback.then(|| "the server was tested on loopback".to_owned()),
        Transport(lacking) => (transport == *lacking).then(|| format!("the server was reached over {transport}")),
        TransportAgainstPath => {
            let ending = server.path.trim_end_matches('/').rsplit('/').next()?;
            let is_misleading = matches!((ending, transport), ("mcp", Sse) | ("sse", Http));
            is_misleading.then(|| format!("the server speaks {transport} at a path that ends in /{ending}"))
        }
        // The time itself is left out, since it differs from run to run.
        StartSlowerThan(most) => {
            (server.start?.as_secs_f64() > *most).then(|| format!("the first answer took over {most} s"))
        }
        ToolsUndeclared => (!surface.declares("tools")).then(|| "tools are listed, but not declared".to_owned()),
        InstructionsLongerThan(most) => {
            over(length(surface.instructions.as_str()?), *most, |it| format!("instructions of {it} characters"))
        }
        MorePagesThan(most) => over(surface.tool_pages.len(), *most, |it| format!("tools/list has {it} pages")),
        MoreListedThan(most) => over(surface.tools.len(), *most, |it| format!("{it} tools")),
        MoreToolsThan(most) => {
            over(all_tools.iter().filter(|tool| tool.is_sent).count(), *most, |it| format!("{it} tools in all"))
        }
        ListTokensOver(most) => {
            let mut totals = surface.tools.iter().scan(0, |total, tool| {
                *total += tokens::of_tool(tool);
                Some(*total)
            });
            totals.any(|total| total > *most).then(|| format!("the tools cost over {most} tokens, by an estimate"))
        }
        ApiKey => matches!(server.sign_in, SignIn::Key).then(|| "the server wants a key, and offers no OAuth".into()),
        _ => match &server.sign_in {
            SignIn::OAuth(metadata) => lacking(condition, metadata).map(|it| format!("the authorization server {it}")),
            _ => None,
        },
    }
}

fn lacking(condition: &Condition, metadata: &Value) -> Option<&'static str> {
    let lists = |member: &str, wanted: &str| metadata[member].as_array().map(|all| all.iter().any(|it| it == wanted));
    match condition {
        // RFC 8414 takes the grant for granted where none is listed.
        NoUserGrant => {
            (!lists("grant_types_supported", "authorization_code")?).then_some("has no authorization_code grant")
        }
        NoS256 => (lists("code_challenge_methods_supported", "S256") != Some(true)).then_some("does not list S256"),
        NoRegistration => {
            let takes_documents = metadata["client_id_metadata_document_supported"] == true;
            (!takes_documents && !metadata["registration_endpoint"].is_string()).then_some("lets no client register")
        }
        _ => None,
    }
}
