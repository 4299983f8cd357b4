//! Errors that the code did not mean, and failures that pass for successes.

use mcpgrill_protocol::error_text::{ErrorKind, Form, first_words};

use super::survey::{Surveyed, Trial, survey};
use super::variants::{Change, Variant};
use super::{ALWAYS, Judged, OF_TOOLS, each_tool};
use crate::calls::{NO_CALL, lacking};
use crate::leaks::stack_trace_in;
use crate::prelude::*;

pub(super) const SURVIVES_VALID_CALLS: Check = Check {
    id: "behaviour/survives-valid-calls",
    title: "No ordinary call ends or hangs the server",
    clauses: ALWAYS,
    survives: Survives::ItsInput,
    needs: &[Need::Capability("tools"), Need::Alone],
    sends: "To each harmless or allowed tool, calls that its schema allows: without `arguments`, with each optional \
            argument and option, with ids from earlier results, and with empty values, zero, quotes and non-ASCII text.",
    passes: "The server goes on serving, whatever it answers.",
    fix: "Treat a missing `arguments` as `{}`, and catch errors around each handler.",
    run: run!(survives_valid_calls),
    ..CHECK
};

async fn survives_valid_calls(cx: &Cx) -> Verdict {
    let tools = survey(cx).await;
    if let Some(tool) = tools.iter().find(|tool| tool.trials.iter().any(|trial| trial.reply.timed_out.is_some())) {
        return Err(Stop::untested(format!("a call to {} got no answer in time; `fuzz` looks into that", tool.name())));
    }
    if tools.iter().any(|tool| tool.trials.len() > 1) { Ok(()) } else { Err(lacking(cx, NO_CALL)) }
}

pub(super) const NO_UNINTENDED_ERROR: Check = Check {
    id: "behaviour/no-unintended-error",
    title: "A valid call gets no error that the code did not mean",
    passes: "No exception of a runtime, a serialiser or a database comes twice for one call, with or without `isError`. \
             A stack trace, or a failure with no reason, only warns. A back end that is out of reach, missing \
             credentials and \"not found\" leave the tool untested.",
    fix: "Handle the value, refuse it with `isError` and a reason, or narrow the `inputSchema` to rule it out.",
    run: run!(no_unintended_error),
    ..OF_TOOLS
};

async fn no_unintended_error(cx: &Cx) -> Verdict {
    for tool in survey(cx).await.iter() {
        cx.about(tool.name(), cx.once_per_run(&format!("errors of {}", tool.name()), means_its_errors(cx, tool)).await);
    }
    Err(lacking(cx, NO_CALL))
}

async fn means_its_errors(cx: &Cx, tool: &Surveyed) -> Verdict {
    const EXPECTED: &str = "a result, or a refusal that gives its reason";
    let fail = |trial: &Trial, found: String| Err(trial.reply.fail_finding(EXPECTED, provoked(trial, found)));
    let complaint =
        |trial: &Trial| trial.complaint.as_ref().map_or_else(|| trial.reply.to_string(), ToString::to_string);
    let is_unintended = |trial: &&Trial| match trial.kind() {
        Some(kind) if kind.is_injectable() => !tool.trials.iter().any(|other| is_injection(tool, other)),
        Some(kind) if kind != ErrorKind::Masked => kind.is_unintended(),
        _ => tool.base().worked() && is_dropped(&trial.reply),
    };
    let mut suspects: Vec<_> = tool.trials.iter().filter(is_unintended).collect();
    // Where the plain call fails too, as it may after a write, the changed argument is not the cause.
    suspects.sort_by_key(|trial| trial.variant.change != Change::None);
    for trial in suspects.into_iter().take(2) {
        if tool.repeated(cx, trial).await.is_some() {
            let might_be_data = trial.complaint.as_ref().is_some_and(|complaint| complaint.form == Form::Bare);
            return if might_be_data {
                fail(trial, complaint(trial)).only_warns()
            } else {
                fail(trial, complaint(trial))
            };
        }
    }
    for trial in tool.trials.iter().filter(|trial| trial.complaint.is_some()) {
        if let Some(runtime) = trial.reply.message.as_deref().and_then(stack_trace_in) {
            return fail(trial, format!("a {runtime} stack trace")).only_warns();
        } else if trial.kind() == Some(ErrorKind::Masked) {
            return fail(trial, complaint(trial)).only_warns();
        }
    }
    match tool.working().next() {
        Some(_) => Ok(()),
        None => Err(Stop::untested(format!("no call worked; the first got {}", complaint(&tool.trials[0])))),
    }
}

/// How HTTP frameworks end a request whose handler threw.
fn is_dropped(reply: &Reply) -> bool {
    let is_cut = reply.is_silent() && reply.timed_out.is_none() && reply.over_limit().is_none();
    reply.status() == Some(500) || (is_cut && reply.exchange.http.is_some())
}

/// `found`, after what set the call apart from the plain one.
pub(super) fn provoked(Trial { variant, .. }: &Trial, found: String) -> String {
    match variant.change {
        Change::None => found,
        Change::NoArguments => format!("without `arguments`, {found}"),
        Change::Found => format!("with `{}` from an earlier result, {found}", variant.argument),
        _ => format!("with `{}` = {}, {found}", variant.argument, crate::content::quoted(variant.value())),
    }
}

pub(super) const NO_INJECTION: Check = Check {
    id: "behaviour/no-injection",
    title: "A quote in an argument breaks no SQL query or shell command",
    passes: "Text with quotes gets no syntax error that the same text without them is spared. An argument that is itself \
             a query or code may.",
    fix: "Pass values as bound parameters or as separate arguments of the program, never inside the query or command.",
    run: run!(each_tool, keeps_quotes, "no call with a quote in a text argument worked: name one in probes.ok"),
    ..OF_TOOLS
};

fn is_injection(tool: &Surveyed, trial: &Trial) -> bool {
    let breaks = |trial: &Trial| trial.kind().is_some_and(ErrorKind::is_injectable);
    trial.variant.change == Change::Quotes && breaks(trial) && !breaks(tool.base())
}

async fn keeps_quotes(cx: &Cx, tool: &Surveyed) -> Judged {
    for trial in tool.trials.iter().filter(|trial| is_injection(tool, trial)) {
        let unquoted = json!(trial.variant.value().as_str()?.replace(['\'', '"'], ""));
        let unquoted = Variant::with(&trial.variant.call, Change::MadeUp, &trial.variant.argument, unquoted);
        let control = Trial::make(cx, &tool.tool, unquoted).await;
        if control.kind() != trial.kind() && tool.repeated(cx, trial).await.is_some() {
            let found = format!("a quote in `{}` gets {}", trial.variant.argument, trial.complaint.as_ref()?);
            return Some(Err(trial.reply.fail_finding("a quote that stays part of the value", found)));
        }
    }
    tool.working().any(|trial| trial.variant.change == Change::Quotes).then_some(Ok(()))
}

pub(super) const FAILURES_FLAGGED: Check = Check {
    id: "behaviour/failures-flagged",
    title: "A result that tells of a failure has `isError`",
    clauses: super::WARNING,
    passes: "No success begins like \"Error: …\" or \"Failed to …\", or is an object such as `{\"error\": …}`. Such a one \
             only warns, and a tool that reports on errors, such as a search of logs, is left alone.",
    fix: "Set `isError: true`, or raise the SDK's tool error in place of returning the message.",
    run: run!(each_tool, flags_failures, "no valid call failed"),
    ..OF_TOOLS
};

async fn flags_failures(_: &Cx, tool: &Surveyed) -> Judged {
    let complaints = tool.trials.iter().filter_map(|trial| Some((trial, trial.complaint.as_ref()?)));
    let (trial, complaint) = complaints.min_by_key(|(_, complaint)| complaint.form != Form::Announced)?;
    match complaint.form {
        Form::Flagged => Some(Ok(())),
        // A call may ask for messages of that kind.
        _ if trial.variant.call.arguments.values().any(|value| value == "error") => None,
        Form::Announced => Some(
            Err(trial
                .reply
                .fail_finding("`isError: true`", format!("a success that says: {}", first_words(&complaint.words))))
            .only_warns(),
        ),
        Form::Bare => None,
    }
}
