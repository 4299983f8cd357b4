//! What a result hands to the model.

use std::sync::LazyLock;

use mcpgrill_protocol::error_text::quotes_errors;
use mcpgrill_protocol::tokens::BYTES_IN_A_TOKEN;
use mcpgrill_protocol::{schema, words};
use regex::Regex;
use url::Url;

use super::errors::provoked;
use super::survey::{Surveyed, Trial};
use super::variants::{NON_ASCII, properties};
use super::{ADVICE, Judged, OF_TOOLS, each_tool};
use crate::calls::NO_CALL;
use crate::content::output_schema;
use crate::leaks::holds_secret;
use crate::prelude::*;
use crate::production::{NAME_SECRETS, secrets};

/// Claude Code's default for MAX_MCP_OUTPUT_TOKENS.
const MOST_TOKENS: usize = 25_000;
/// A shorter password may well be an ordinary word.
const SHORTEST_PASSWORD: usize = 9;
const SHORTEST_DOCUMENT: usize = 60;
/// More than the one echo of [`NON_ASCII`] has.
const MANY_ESCAPES: usize = 6;
/// A longer text may be a document that quotes such things.
const LONGEST_JUDGED: usize = 20_000;

/// What shows that a value was turned into text in the wrong way, and what to call it.
static GARBLES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    [
        (r"\[object Promise\]|<coroutine object [A-Za-z_]|Promise \{ <pending>", "a value that was not awaited"),
        (
            concat!(
                r"\[object (Object|Map|Set)\]|<[A-Za-z_][ -~]{0,80} at 0x[0-9a-f]{6,}>|%![a-z]\(",
                r"|System\.Collections\.Generic\.[A-Za-z]+`[0-9]|\[Ljava\.lang\.",
            ),
            "an object that was not serialised",
        ),
        (r#"(?m)(^|: |[$"])(undefined|NaN|Invalid Date)([%,"}]|$)"#, "a value that is missing"),
        ("Ã[\u{a0}-\u{bf}]|â€", "UTF-8 that was read in another encoding"),
    ]
    .map(|(source, name)| (Regex::new(source).expect("the pattern is valid"), name))
});

pub(super) const NO_SECRET: Check = Check {
    id: "behaviour/no-secret-in-results",
    title: "No result holds a credential of the server's",
    passes: "No answer holds the token, a credential from env or headers, the password of a URL that the server was \
             given, or one of policy.secrets.",
    fix: "Return named fields in place of whole settings or requests, and mask URLs before they go into an error.",
    run: run!(no_secret),
    ..OF_TOOLS
};

async fn no_secret(cx: &Cx) -> Verdict {
    let urls = cx.target().env.values().chain(&cx.target().command).filter_map(|text| Url::parse(text).ok());
    let passwords = urls.filter_map(|url| url.password().filter(|it| it.len() >= SHORTEST_PASSWORD).map(str::to_owned));
    let secrets: Vec<_> = secrets(cx).await.into_iter().chain(passwords).collect();
    if secrets.is_empty() {
        return Err(Stop::untested(NAME_SECRETS));
    }
    secrets.iter().for_each(|secret| cx.target().scrubber.secret(secret));
    let keeps_them = async |_: &Cx, tool: &Surveyed| {
        let leaks = |trial: &&Trial| {
            let is_echo = holds_secret(&trial.reply.exchange.json, &secrets);
            !is_echo && trial.reply.message.as_deref().is_some_and(|said| holds_secret(said, &secrets))
        };
        let failure = |trial: &Trial| trial.reply.fail_finding("no secret in an answer", "one that holds a secret");
        Some(tool.trials.iter().find(leaks).map(failure).map_or(Ok(()), Err))
    };
    each_tool(cx, keeps_them, "no tool was called: name one in probes.ok").await
}

pub(super) const READABLE: Check = Check {
    id: "behaviour/results-readable",
    title: "A result's text is what the code meant to say",
    clauses: super::WARNING,
    passes: "No `[object Object]`, unawaited promise, `undefined` for a value or garbled UTF-8, which only warn. Text \
             that is full of `\\u` escapes earns a note.",
    fix: "Await and serialise each value, leave out those that are missing, and write UTF-8 (`ensure_ascii=False`).",
    run: run!(each_tool, is_readable, NO_CALL),
    ..OF_TOOLS
};

async fn is_readable(_: &Cx, tool: &Surveyed) -> Judged {
    const EXPECTED: &str = "text that a model can read";
    let quotes = quotes_errors(&tool.tool) || words::has_any(tool.name(), "doc documentation file source code diff");
    let texts = || tool.trials.iter().flat_map(|trial| trial.texts().map(move |text| (trial, text)));
    // A validator's refusal may rightly speak of `undefined`.
    let is_judged = |trial: &Trial, text: &str| trial.worked() || text.contains("[object ");
    for (trial, text) in
        texts().filter(|(trial, text)| !quotes && text.len() <= LONGEST_JUDGED && is_judged(trial, text))
    {
        if let Some(found) = garbled(text) {
            return Some(Err(trial.reply.fail_finding(EXPECTED, provoked(trial, found))).only_warns());
        }
    }
    if let Some((trial, _)) = texts().find(|(trial, text)| trial.worked() && escapes(text) >= MANY_ESCAPES) {
        let found = "`\\u` escapes in place of letters, which cost a model several times the tokens";
        return Some(Err(trial.reply.fail_finding(EXPECTED, found)).only_notes());
    }
    tool.working().next().map(|_| Ok(()))
}

fn garbled(text: &str) -> Option<String> {
    GARBLES.iter().find_map(|(garble, name)| {
        Some(format!("{name}: {}", garble.find(text)?.as_str().trim_matches([':', ' ', ',', '"', '}'])))
    })
}

/// JSON must escape control characters, and some encoders escape HTML, so only what lies beyond ASCII counts. An echo
/// counts once, however often it comes.
fn escapes(text: &str) -> usize {
    let echo: String =
        NON_ASCII.encode_utf16().filter(|unit| *unit > 0x7f).map(|unit| format!("\\u{unit:04x}")).collect();
    let is_letter = |rest: &&str| rest.get(..4).and_then(|hex| u16::from_str_radix(hex, 16).ok()) > Some(0x7f);
    text.replace(&echo, "").split("\\u").skip(1).filter(is_letter).count()
}

pub(super) const FAILURE_FITS_SCHEMA: Check = Check {
    id: "behaviour/failure-fits-output-schema",
    title: "A failure has no `structuredContent` that breaks the `outputSchema`",
    clauses: &[should(V2025_06_18, "")],
    passes: "A result with `isError` has no structured content, or content that fits. Otherwise it only warns: clients \
             that validate it throw the failure's words away.",
    fix: "Leave `structuredContent` out of failures, or widen the `outputSchema` to allow them.",
    run: run!(each_tool, failure_fits, "no valid call to a tool with an outputSchema failed"),
    ..OF_TOOLS
};

async fn failure_fits(_: &Cx, tool: &Surveyed) -> Judged {
    let declared = output_schema(&tool.tool).ok()?;
    let failures: Vec<_> = tool.trials.iter().map(|trial| &trial.reply).filter(|reply| reply.is_tool_error()).collect();
    let schema = failures.first().and_then(|_| schema::compile(declared).ok())?;
    let breach = failures.iter().find_map(|reply| {
        let violation = schema.violation(reply.result().get("structuredContent").filter(|it| !it.is_null())?)?;
        Some(reply.fail_finding("no `structuredContent`, or one that fits the `outputSchema`", violation))
    });
    Some(breach.map_or(Ok(()), Err).only_warns())
}

pub(super) const FITS_A_MODEL: Check = Check {
    id: "behaviour/result-fits-a-model",
    title: "An ordinary result is small enough for a model",
    clauses: ADVICE,
    passes: "The text of a call with default arguments comes to 25,000 tokens at most, at four bytes to a token.",
    fix: "Return a first page and a cursor, or fewer fields, since clients cut or refuse larger results.",
    run: run!(each_tool, fits_a_model, "no call with default arguments worked: name one in probes.ok"),
    ..OF_TOOLS
};

async fn fits_a_model(_: &Cx, tool: &Surveyed) -> Judged {
    let plain = Some(tool.base()).filter(|trial| trial.worked())?;
    let structured = plain.reply.result()["structuredContent"].to_string().len();
    let tokens = plain.texts().map(str::len).sum::<usize>().max(structured) / BYTES_IN_A_TOKEN;
    let verdict = ensure(tokens <= MOST_TOKENS, "at most 25,000 tokens", format!("about {},000", tokens / 1000));
    Some(verdict.showing(&plain.reply.exchange))
}

pub(super) const NOT_CONSTANT: Check = Check {
    id: "behaviour/constant-is-a-resource",
    title: "Text that never changes is a resource, not a tool",
    clauses: ADVICE,
    passes: "No read-only tool without arguments gives the same prose each time. Lists and states are left alone.",
    fix: "Offer it as a resource, or in the server's instructions, so that it costs no call and no place among the tools.",
    run: run!(each_tool, is_no_constant, "no read-only tool without arguments worked twice"),
    ..OF_TOOLS
};

async fn is_no_constant(_: &Cx, tool: &Surveyed) -> Judged {
    let answers: Vec<_> = tool.working().map(|trial| &trial.reply.result()["content"]).collect();
    if !tool.tool.is_read_only() || properties(&tool.tool).next().is_some() || answers.len() < 2 {
        return None;
    }
    let may_change = "list all status state current latest recent count stat health check snapshot me whoami active";
    let is_prose = |text: &str| text.len() >= SHORTEST_DOCUMENT && !text.starts_with(['[', '{']);
    let is_constant = answers[0][0]["text"].as_str().is_some_and(is_prose)
        && answers.iter().all(|answer| *answer == answers[0])
        && !words::has_any(tool.name(), may_change);
    Some(ensure(!is_constant, "a resource", "a tool that gave the same text each time").showing(&tool.base().reply))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_garbled_value_is_told_from_a_word_about_one() {
        let garbles =
            ["Owner: [object Object]", "Total: NaN", "Owner: undefined\nAge: 3", "<shop.Order object at 0x7f12ab34>"];
        for text in garbles.into_iter().chain(["cafÃ©", r#"{"mean": NaN}"#]) {
            assert!(garbled(text).is_some(), "{text}");
        }
        for text in ["The order of keys is undefined.", "expected string, received undefined", "SÃO PAULO", "NaNo"] {
            assert_eq!(garbled(text), None, "{text}");
        }
    }

    #[test]
    fn only_escaped_letters_of_the_servers_own_count() {
        assert_eq!(escapes(r"\u65e5\u672c \u003c \u0000 C:\users \u00e9\u65e5\ud83d\ude00"), 2);
    }
}
