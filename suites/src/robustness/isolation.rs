//! Calls that overlap each get their own answer.

use futures_util::future::try_join;

use super::{ALWAYS, ROBUST};
use crate::prelude::*;

/// Quick calls overlap only by luck, so they get several tries.
const QUICK_ROUNDS: usize = 3;

pub(super) const CLIENTS_ISOLATED: Check = Check {
    id: "robustness/clients-isolated",
    survives: Survives::SecondClient,
    title: "Clients whose requests overlap and have the same id each get their own answer",
    clauses: ALWAYS,
    transports: HTTP_OR_SSE,
    sends: "From two clients at once and under one id: the slow probe, or else a quick call, each with its own marker.",
    passes: "Both are answered, and neither with what the other asked for. A new client displaces no other.",
    fix: "Make a server object and a transport for each session, or for each request where there are no sessions.",
    run: run!(clients_isolated),
    ..ROBUST
};

async fn clients_isolated(cx: &Cx) -> Verdict {
    let clients = [cx.fresh_session().await?, cx.fresh_session().await?];
    let (probe, rounds) = probe_and_rounds(cx).await;
    let under_one_id = |questions: [Question; 2]| {
        let id = cx.session().next_id();
        overlap(questions.map(|(request, sign)| (request.id(id.clone()), sign)))
    };
    for _ in 0..rounds {
        // A call may take a marker and not repeat it, which tells nothing.
        if let Some(probe) = probe.as_ref().filter(|probe| probe.is_marked())
            && under_one_id(clients.each_ref().map(|client| marked(client, probe))).await?
        {
            continue;
        }
        under_one_id(unlike(cx, &clients, probe.as_ref())?).await?;
    }
    Ok(())
}

pub(super) const CALLS_ISOLATED: Check = Check {
    id: "robustness/calls-isolated",
    title: "Calls of one client that overlap each get their own result",
    clauses: ALWAYS,
    sends: "The slow probe, or else a quick call, twice at once, each with its own marker.",
    passes: "Both are answered, and neither with the other's marker in place of its own.",
    fix: "Keep a call's arguments and result in the handler's own variables, not in the server or the module.",
    run: run!(calls_isolated),
    ..ROBUST
};

async fn calls_isolated(cx: &Cx) -> Verdict {
    let (probe, rounds) = probe_and_rounds(cx).await;
    let hint = "put \"{unique}\" among the arguments of probes.slow or probes.ok, where the result repeats it";
    let probe = probe.filter(Probe::is_marked).ok_or_else(|| Stop::untested(hint))?;
    for _ in 0..rounds {
        if !overlap([(); 2].map(|()| marked(cx.session(), &probe))).await? {
            return Err(Stop::untested(hint));
        }
    }
    Ok(())
}

async fn probe_and_rounds(cx: &Cx) -> (Option<Probe>, usize) {
    match cx.probe("slow") {
        Ok(slow) => (Some(slow.clone()), 1),
        Err(_) => (cx.ok_call().await.ok(), QUICK_ROUNDS),
    }
}

/// What tells the answer to one request from the answer to another.
enum Sign {
    Marker(String),
    /// A member of the result.
    Member(&'static str),
    None,
}

impl Sign {
    fn is_in(&self, reply: &Reply) -> bool {
        match self {
            Self::Marker(marker) => reply.mentions(marker),
            Self::Member(member) => reply.result().get(member).is_some(),
            Self::None => false,
        }
    }
}

type Question = (Call, Sign);

fn marked(client: &Session, probe: &Probe) -> Question {
    let marker = marker::new();
    (client.request("tools/call", probe.params_marked(&marker)), Sign::Marker(marker))
}

/// Requests for different methods, whose answers need no marker to be told apart.
fn unlike(cx: &Cx, [first, second]: &[Session; 2], probe: Option<&Probe>) -> Result<[Question; 2], Stop> {
    let listing = cx.surface().listings().next();
    let telling = match (probe, listing) {
        (Some(probe), _) => (first.call_tool(probe), Sign::Member("content")),
        (None, Some(listing)) => (first.request(listing.method, json!({})), Sign::Member(listing.member)),
        (None, None) => return Err(Stop::not_applicable("the server declares nothing to ask for")),
    };
    let cheap = if cx.revision.is_stateless() { "server/discover" } else { "ping" };
    Ok([telling, (second.request(cheap, Value::Null), Sign::None)])
}

/// Sends both at once. It is `true` if each answer showed its own sign, and ends at the first that shows the other's.
async fn overlap([(first, first_sign), (second, second_sign)]: [Question; 2]) -> Result<bool, Stop> {
    let (first, second) = (first.send(), second.send());
    let answers =
        try_join(own_answer(&first, &first_sign, &second_sign), own_answer(&second, &second_sign, &first_sign));
    answers.await.map(|(first, second)| first && second)
}

async fn own_answer(request: &Pending, own: &Sign, other: &Sign) -> Result<bool, Stop> {
    const EXPECTED: &str = "each request gets its own answer";
    let reply = request.reply().await;
    if other.is_in(&reply) && !own.is_in(&reply) {
        return Err(reply.fail_finding(EXPECTED, "the answer to the other request"));
    }
    reply.expect(!reply.is_silent(), EXPECTED)?;
    reply.precondition().map(|_| own.is_in(&reply))
}
