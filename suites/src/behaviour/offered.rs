//! All that is listed can be called, read or got.

use std::sync::LazyLock;
use std::time::Instant;

use mcpgrill_protocol::error_text::{Complaint, ErrorKind, Lack};
use mcpgrill_protocol::harmless::ascii_regex;
use mcpgrill_protocol::uri_template;
use regex::bytes::Regex;
use serde_json::Map;

use super::arguments::demanded;
use super::survey::Surveyed;
use super::{ALWAYS, Judged, OF_TOOLS, deadline, each_tool};
use crate::content::items;
use crate::lists::admitted;
use crate::prelude::*;

const MOST_ASKED: usize = 40;
/// A resource that says it is larger is not read, and one that proves larger is the last.
const LARGEST: usize = 1 << 20;

/// How a dispatcher says that it has no handler for a name.
static NO_HANDLER: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"(unknown|unsupported|unrecogni[sz]ed|no such) (tool|resource|prompt|uri)\b|no handler|method not found",
        r"|(^|: )(tool|resource|prompt):?( \S+)? (not found|does not exist|is not registered)",
    ))
});

pub(super) const TOOLS_CALLABLE: Check = Check {
    id: "behaviour/listed-tool-callable",
    title: "Each listed tool has a handler",
    passes: "No tool that is still listed is twice called unknown. One that says \"not implemented\" only warns.",
    fix: "Build the list and the dispatcher from one table, so that a name cannot be in only one of them.",
    run: run!(each_tool, is_callable, "no listed tool was called: name one in probes.ok"),
    ..OF_TOOLS
};

async fn is_callable(cx: &Cx, tool: &Surveyed) -> Judged {
    const EXPECTED: &str = "a handler for a listed tool";
    if tool.working().next().is_some() {
        return Some(Ok(()));
    }
    let plain = &tool.trials[0];
    let said = plain.words().to_lowercase();
    // A tool may itself look up tools, or the resources of a cloud, by a name that it was given.
    let is_about_itself = !said.contains(marker::PREFIX)
        && !said.contains("resource")
        && (plain.words().contains(tool.name()) || plain.variant.call.arguments.is_empty());
    let is_unknown = plain.reply.error_code() == Some(METHOD_NOT_FOUND) || (is_about_itself && says_no_handler(&said));
    let failure = Err(plain.reply.fail_finding(EXPECTED, plain.words()));
    if is_unknown && tool.repeated(cx, plain).await.is_some() && is_listed(cx, Listing::TOOLS, tool.name()).await {
        return Some(failure);
    }
    (said.contains("not implemented") || said.contains("not yet implemented")).then(|| failure.only_warns())
}

fn says_no_handler(said: &str) -> bool {
    NO_HANDLER.is_match(said.as_bytes())
}

/// Another call may have withdrawn it.
async fn is_listed(cx: &Cx, listing: Listing, key: &str) -> bool {
    cx.session().list(listing).await.keys().contains(&key)
}

pub(super) const RESOURCES_READABLE: Check = Check {
    id: "behaviour/listed-resource-readable",
    title: "Each listed resource can be read",
    clauses: ALWAYS,
    needs: &[Need::Capability("resources")],
    sends: "resources/read for up to 40 listed resources, and for each template with 1 for its variables.",
    passes: "None is twice called unknown or gets an exception. Another error only warns, and a back end that is out of \
             reach leaves it untested. A template may refuse.",
    fix: "Look a URI up exactly as it is listed; some SDKs hand it over as an object, or add a slash.",
    run: run!(resources_readable),
    ..CHECK
};

async fn resources_readable(cx: &Cx) -> Verdict {
    let surface = cx.surface();
    let is_small = |resource: &&Value| resource["size"].as_u64().is_none_or(|size| size <= LARGEST as u64);
    let listed = surface.resources.iter().filter(is_small).filter_map(|resource| resource["uri"].as_str());
    let templates = surface.resource_templates.iter().filter_map(|template| template["uriTemplate"].as_str());
    let expanded = templates.map(|template| {
        let ones = uri_template::variables(template).into_iter().map(|name| (name, json!("1")));
        (template, uri_template::expand(template, &ones.collect()))
    });
    let all = listed.take(MOST_ASKED).map(|uri| (uri, uri.to_owned())).chain(expanded.take(MOST_ASKED));
    let (until, mut whole) = (deadline(cx, 4), Err(Stop::untested("no listed resource could be read")));
    for (key, uri) in all.filter(|(_, uri)| !uri.starts_with("http")) {
        let asked = Asked { listing: Listing::RESOURCES, key, params: json!({"uri": uri}), is_exact: key == uri };
        let reply = asked.send(cx).await;
        match asked.judge(cx, &reply).await {
            Some(Ok(())) => whole = Ok(()),
            Some(failure) => cx.about(key, failure),
            None => {}
        }
        if Instant::now() > until || reply.message.is_none_or(|message| message.frame.bytes.len() > LARGEST) {
            break;
        }
    }
    whole
}

pub(super) const PROMPTS_GETTABLE: Check = Check {
    id: "behaviour/listed-prompt-gettable",
    title: "Each listed prompt can be got without its optional arguments",
    clauses: ALWAYS,
    needs: &[Need::Capability("prompts")],
    sends: "prompts/get for up to 40 listed prompts: with all arguments, with the required ones, and without `arguments`.",
    passes: "None is twice called unknown or gets an exception. It only warns if an optional argument is demanded, or \
             shows as `undefined` or `None`.",
    fix: "Give each optional argument a default, and treat a missing `arguments` as `{}`.",
    run: run!(prompts_gettable),
    ..CHECK
};

async fn prompts_gettable(cx: &Cx) -> Verdict {
    let (until, mut whole) = (deadline(cx, 4), Err(Stop::untested("no listed prompt could be got")));
    for prompt in cx.surface().prompts.iter().take(MOST_ASKED).take_while(|_| Instant::now() < until) {
        let Some(name) = prompt["name"].as_str() else { continue };
        match is_gettable(cx, name, &prompt["arguments"]).await {
            Some(Ok(())) => whole = Ok(()),
            Some(failure) => cx.about(name, failure),
            None => {}
        }
    }
    whole
}

async fn is_gettable(cx: &Cx, key: &str, declared: &Value) -> Judged {
    let ones = |only_required: bool| -> Map<_, _> {
        let chosen = items(declared).filter(|argument| !only_required || argument["required"] == true);
        chosen.filter_map(|argument| Some((argument["name"].as_str()?.to_owned(), json!("1")))).collect()
    };
    let (least, most) = (ones(true), ones(false));
    let ask = |params, is_exact| Asked { listing: Listing::PROMPTS, key, params, is_exact };
    let mut all = vec![ask(json!({"name": key, "arguments": least}), most.is_empty())];
    all.extend((least != most).then(|| ask(json!({"name": key, "arguments": most}), false)));
    all.extend(least.is_empty().then(|| ask(json!({"name": key}), false)));
    let mut replies = Vec::new();
    for asked in all {
        let reply = asked.send(cx).await;
        match asked.judge(cx, &reply).await {
            Some(Err(failure)) => return Some(Err(failure)),
            _ if reply.is_silent() => return None,
            _ => replies.push(reply),
        }
    }
    if let [without, with, ..] = &replies[..]
        && with.is_success()
    {
        let is_optional = |name: &String| most.contains_key(name) && !least.contains_key(name);
        let demand = demanded(without.refusal().words()).filter(is_optional).map(|name| format!("it demands `{name}`"));
        let shows =
            |reply: &Reply, word| reply.result().to_string().split(|c: char| !c.is_alphanumeric()).any(|it| it == word);
        let hole = ["undefined", "None"].into_iter().find(|word| shows(without, *word) && !shows(with, *word));
        if let Some(found) = demand.or(hole.map(|word| format!("\"{word}\" in its text"))) {
            return Some(
                Err(without.fail_finding("a prompt that does without its optional arguments", found)).only_warns(),
            );
        }
    }
    replies.iter().any(Reply::is_success).then_some(Ok(()))
}

/// A request for one listed resource or prompt.
struct Asked<'a> {
    listing: Listing,
    key: &'a str,
    params: Value,
    /// Nothing in it is made up, so no refusal is in order.
    is_exact: bool,
}

impl Asked<'_> {
    async fn send(&self, cx: &Cx) -> Reply {
        let method = if self.params.get("uri").is_some() { "resources/read" } else { "prompts/get" };
        cx.session().request(method, self.params.clone()).within(cx.target().limits.timeout.mul_f32(0.9)).await
    }

    async fn judge(&self, cx: &Cx, reply: &Reply) -> Judged {
        if reply.is_success() {
            return Some(Ok(()));
        }
        let reply = admitted(reply.clone())
            .ok()
            .filter(|it| !it.is_throttled() && it.error_code() != Some(MISSING_CAPABILITY))?;
        let complaint = Complaint::of(reply.refusal(), None, if self.is_exact { &Value::Null } else { &self.params })?;
        // The URI that a template gave may well name nothing.
        let is_template = self.params.get("uri").is_some() && !self.is_exact;
        let is_broken = match complaint.kind {
            Some(ErrorKind::Lacks(Lack::Connection | Lack::Credentials)) => return None,
            _ if reply.error_code() == Some(METHOD_NOT_FOUND) => true,
            Some(ErrorKind::Exception(_)) => true,
            _ => {
                says_no_handler(&complaint.words)
                    && !is_template
                    && (self.is_exact || complaint.words.contains(self.key))
            }
        };
        let is_sure = (is_broken || self.is_exact)
            && self.send(cx).await.error_code() == reply.error_code()
            && (is_template || is_listed(cx, self.listing, self.key).await);
        let failure = Err(reply.fail("what is listed can be had"));
        is_sure.then(|| if is_broken { failure } else { failure.only_warns() })
    }
}
