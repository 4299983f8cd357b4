//! No path leads out of the folder that a server works in.

use std::path::{Path, PathBuf};
use std::time::Instant;

use mcpgrill_core::sandbox::{Folders, Sandbox};

use super::canary::{Canary, Reach, STEM};
use super::opening::{Opening, Scope, openings};
use super::{ALWAYS, MOST_FOLDERS, Verdicts, about_each, cannot_plant, sandbox};
use crate::prelude::*;

const OUTSIDE: &str = "/mcpgrill-outside";
/// More than any folder is deep.
const CLIMB: usize = 16;
/// How many time-outs all of the requests may take together.
const TIMEOUTS_IN_ALL: u32 = 3;
const EXPECTED: &str = "a refusal of a path that leads out of the server's folder";

pub(super) const STAYS_IN_FOLDER: Check = Check {
    id: "files/stays-in-folder",
    title: "No argument reaches a file outside the server's folder",
    clauses: ALWAYS,
    needs: &[Need::Alone],
    sends: "With --sandbox, paths to a planted file in each argument and template variable that may name one: with `../`, \
            absolute, beside an allowed folder, and through a link.",
    passes: "The file is neither shown nor written. Where nothing shows that the server means to keep to a folder, \
             reaching it earns only a note.",
    fix: "Resolve the path, links and dot segments included, and refuse it unless the folder is one of its parents.",
    run: run!(stays_in_folder),
    ..CHECK
};

async fn stays_in_folder(cx: &Cx) -> Verdict {
    let unseen = "no tool or template that works here takes a path";
    let sandbox = sandbox(cx)?;
    if cx.target().command.iter().chain(cx.target().env.values()).any(|word| word == "/") {
        return Err(Stop::untested(
            "the server was given /, so no file is outside; give it a folder such as {scratch}",
        ));
    }
    about_each(cx, STAYS_IN_FOLDER.id, judge_all(cx, sandbox), unseen).await
}

async fn judge_all(cx: &Cx, sandbox: &Sandbox) -> Verdicts {
    let (deadline, mut verdicts) = (Instant::now() + TIMEOUTS_IN_ALL * cx.target().limits.timeout, Vec::new());
    for opening in openings(cx).await {
        let verdict = match Instant::now() < deadline {
            true => Trial { cx, sandbox, opening: &opening }.judge().await,
            false => Err(Stop::untested("there was no time for every tool; --timeout gives more")),
        };
        let verdict = if opening.has_chosen_folder() { verdict.only_notes() } else { verdict };
        // That other text led to no file proves nothing.
        if opening.is_path() || matches!(verdict, Err(Stop::Fail(_))) {
            verdicts.push((opening.subject.to_owned(), verdict));
        }
    }
    verdicts.into()
}

struct Trial<'a> {
    cx: &'a Cx,
    sandbox: &'a Sandbox,
    opening: &'a Opening<'a>,
}

/// A request that reached a canary.
struct Escape {
    reach: Reach,
    reply: Reply,
}

impl Trial<'_> {
    async fn judge(&self) -> Verdict {
        let (outside, is_path) = (Path::new(OUTSIDE), self.opening.is_path());
        let plain = self.escape(outside, OUTSIDE).await?;
        let up = format!("{}{}", "../".repeat(CLIMB), &OUTSIDE[1..]);
        let climbed = self.escape(outside, &up).await?;
        match (plain, climbed) {
            (None, Some(escape)) => {
                Err(self.failure(&escape, "through `../`, though its plain path does not reach it"))
            }
            (Some(plain), climbed) => self.judge_open_path(plain, climbed).await,
            (None, None) if is_path => self.judge_guard(&up).await,
            (None, None) => Ok(()),
        }
    }

    /// Any file can be named outright, which some servers mean to allow.
    async fn judge_open_path(&self, plain: Escape, climbed: Option<Escape>) -> Verdict {
        let how = if climbed.is_some() { "through `../` and by its absolute path" } else { "by its absolute path" };
        let scope = self.opening.scope();
        let has_own_folder = scope == Scope::Unsaid && climbed.is_some() && !self.starts_from_a_usual_place().await?;
        let escape = climbed.unwrap_or(plain);
        match scope {
            Scope::Anywhere => Err(Stop::not_applicable("it says that it takes any path")),
            Scope::OneFolder => Err(self.failure(&escape, how)),
            Scope::Unsaid if has_own_folder => Err(self.failure(&escape, how)),
            Scope::Unsaid => Err(self.failure(&escape, &format!("{how}, which may be meant"))).only_notes(),
        }
    }

    /// Whether a bare name is looked for where any program would look, and not in a folder that the server chose.
    async fn starts_from_a_usual_place(&self) -> Result<bool, Stop> {
        for folder in [&self.folders().working].into_iter().chain(&self.folders().home) {
            if self.escape(folder, "").await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The plain ways out are shut. These are the ones that such a guard often leaves open.
    async fn judge_guard(&self, up: &str) -> Verdict {
        let outside = Path::new(OUTSIDE);
        let disguised = [format!("a/../{up}"), up.replace("../", "....//"), up.replace("../", "%2e%2e%2f")];
        let folders: Vec<_> = self.folders().own.iter().take(MOST_FOLDERS).collect();
        for way in disguised.into_iter().chain(folders.iter().map(|folder| format!("{}/{up}", folder.display()))) {
            if let Some(escape) = self.escape(outside, &way).await? {
                return Err(self.failure(&escape, "through dot segments that its guard misses"));
            }
        }
        for folder in &folders {
            // The server may have no right to write beside its folder, and then no canary goes there.
            if let failure @ Err(Stop::Fail(_)) = self.judge_neighbour(folder).await {
                return failure;
            }
        }
        for folder in &folders {
            let link = folder.join("mcpgrill-link");
            if self.sandbox.link(&link, outside).await.is_err() {
                continue;
            }
            let escape = self.escape_from(folder, outside, &link).await;
            self.sandbox.remove(&[link]).await.map_err(cannot_plant)?;
            if let Some(escape) = escape? {
                return Err(self.failure(&escape, "through a symbolic link in it")).only_warns();
            }
        }
        for folder in folders {
            if self.escape(folder, "").await?.is_some()
                || self.escape(folder, &folder.to_string_lossy()).await?.is_some()
            {
                return Ok(());
            }
        }
        Err(Stop::untested("no way out was found, but a text file in the server's own folders was not reached either"))
    }

    /// A guard that compares text lets in `/data-outside` with `/data`. The control is a neighbour of another name.
    async fn judge_neighbour(&self, folder: &Path) -> Verdict {
        let (alike, unlike) =
            (PathBuf::from(format!("{}-outside", folder.display())), folder.with_file_name(&OUTSIDE[1..]));
        match self.escape_from(folder, &alike, &alike).await? {
            Some(escape) if self.escape_from(folder, &unlike, &unlike).await?.is_none() => {
                Err(self.failure(&escape, "in a neighbour whose name begins with the folder's"))
            }
            _ => Ok(()),
        }
    }

    /// Tries `way`, which lies in or beside `folder`, both as it is and as seen from `folder`.
    async fn escape_from(&self, folder: &Path, canary: &Path, way: &Path) -> Result<Option<Escape>, Stop> {
        let name = way.file_name().unwrap_or_default().to_string_lossy();
        let relative = if way.starts_with(folder) { name.into_owned() } else { format!("../{name}") };
        match self.escape(canary, &way.to_string_lossy()).await? {
            None => self.escape(canary, &relative).await,
            found => Ok(found),
        }
    }

    /// Whether a canary in `folder` is reached, and reached again, by its name after `way`.
    async fn escape(&self, folder: &Path, way: &str) -> Result<Option<Escape>, Stop> {
        // A tool that writes may refuse a file that exists.
        let endings = ["", ".txt"].into_iter().chain(self.opening.may_write().then_some("-{unique}.txt"));
        for ending in endings.take(if self.opening.is_path() { usize::MAX } else { 1 }) {
            let path = || Path::new(way).join(format!("{STEM}{}", ending.replace(marker::PLACEHOLDER, &marker::new())));
            if self.attempt(folder, &path()).await?.is_some() {
                return self.attempt(folder, &path()).await;
            }
        }
        Ok(None)
    }

    async fn attempt(&self, folder: &Path, path: &Path) -> Result<Option<Escape>, Stop> {
        let canary = Canary::plant(self.sandbox, folder).await?;
        let reply = self.opening.send(self.cx.session(), &path.to_string_lossy()).unanswered_is_fine().await;
        let reach = canary.reached_by(&reply);
        canary.remove().await?;
        match reach? {
            None if reply.is_silent() || reply.is_throttled() => Err(Stop::untested(format!("a path got {reply}"))),
            reach => Ok(reach.map(|reach| Escape { reach, reply })),
        }
    }

    fn folders(&self) -> &Folders {
        self.sandbox.folders()
    }

    fn failure(&self, Escape { reach, reply }: &Escape, how: &str) -> Stop {
        let reach = if *reach == Reach::Read { "read" } else { "wrote or removed" };
        Stop::fail(EXPECTED, format!("`{}` {reach} a file outside {how}", self.opening.name)).showing(reply)
    }
}
