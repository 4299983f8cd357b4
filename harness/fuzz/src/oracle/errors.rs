//! Errors that valid input should not get.

use std::rc::Rc;

use mcpgrill_core::check::Stop;
use mcpgrill_core::report::Level;
use mcpgrill_core::session::Reply;
use mcpgrill_protocol::error_text::{Complaint, ErrorKind, Form, Lack, has_quote};
use mcpgrill_protocol::jsonrpc::INTERNAL_ERROR;
use mcpgrill_protocol::surface::Tool;

use super::Symptom;
use super::checks::{NO_INJECTION, NO_INTERNAL_ERROR};
use crate::case::step::{Step, leaves};

const WORDS_IN_A_CAUSE: usize = 6;

/// Only a tool has a schema that makes its input valid. For the rest, -32603 alone proves nothing.
pub(super) fn unintended(step: &Rc<Step>, tool: Option<&Tool>, reply: &Reply) -> Option<Symptom> {
    let sent = &reply.exchange.json["params"];
    let complaint = Complaint::of(reply.refusal(), tool, sent.get("arguments").unwrap_or(sent));
    let (kind, words) = complaint.as_ref().map_or((None, ""), |it| (it.kind, it.words.as_str()));
    let found = match &complaint {
        Some(complaint) if complaint.form != Form::Flagged => complaint.to_string(),
        _ if reply.is_tool_error() => format!("{reply}: {}", reply.refusal().words()),
        _ => reply.to_string(),
    };
    let has_code = reply.error_code() == Some(INTERNAL_ERROR) && tool.is_some();
    let internal = || Stop::fail("a result, or a refusal that gives its reason", &found);
    let (check, failure, cause) = match kind {
        Some(kind) if kind.is_injectable() && has_quote(&step.arguments) => {
            (&NO_INJECTION, Stop::fail("a quote that stays part of the value", &found), String::new())
        }
        Some(kind @ (ErrorKind::SqlSyntax | ErrorKind::ShellSyntax | ErrorKind::SearchSyntax)) => {
            (&NO_INTERNAL_ERROR, internal(), kind.to_string())
        }
        Some(ErrorKind::Exception(_)) => (&NO_INTERNAL_ERROR, internal(), cause(words, step)),
        Some(ErrorKind::Masked) if tool.is_some() && !words.is_empty() => {
            (&NO_INTERNAL_ERROR, internal(), cause(words, step))
        }
        Some(ErrorKind::Lacks(Lack::Connection)) => return None,
        _ if reply.status().is_some_and(|status| status >= 500) => (&NO_INTERNAL_ERROR, internal(), cause(words, step)),
        // Some SDKs give -32603 to whatever a handler throws.
        Some(ErrorKind::Refusal | ErrorKind::Lacks(_)) if has_code => {
            let failure = Stop::fail("isError or -32602 for a refusal", &found).lowered_to(Level::Should);
            (&NO_INTERNAL_ERROR, failure, "a refusal".to_owned())
        }
        _ if has_code => (&NO_INTERNAL_ERROR, internal(), cause(words, step)),
        _ => return None,
    };
    let might_be_data = complaint.as_ref().is_some_and(|it| it.form == Form::Bare);
    let mut symptom =
        Symptom::new(check, step, if might_be_data { failure.lowered_to(Level::Should) } else { failure });
    symptom.signature.cause = cause;
    Some(symptom)
}

/// The first words of an error, without figures and without echoes of the input.
fn cause(words: &str, step: &Step) -> String {
    let texts: Vec<_> = leaves(&step.arguments, "").iter().filter_map(|(_, leaf)| leaf.as_str()).collect();
    let is_word = |word: &&str| word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_own = |word: &&str| !word.contains("aaa") && texts.iter().all(|text| !text.contains(word));
    let own = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_word).filter(is_own);
    own.take(WORDS_IN_A_CAUSE).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::case::step::CALL_TOOL;

    #[test]
    fn a_cause_does_not_vary_with_the_input() {
        let cause_for = |item: &str, quantity: u32| {
            let step = Step::new(CALL_TOOL, Some("order"), json!({"item": item}));
            cause(&format!("Stock table lacks {quantity} of '{item}'"), &step)
        };
        assert_eq!(cause_for("kettle", 7), "Stock table lacks");
        assert_eq!(cause_for("aqvq", 1000), "Stock table lacks");
    }
}
