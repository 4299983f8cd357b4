//! `mcpgrill tools`.

use std::path::PathBuf;
use std::sync::Arc;

use mcpgrill_core::BadInput;
use mcpgrill_core::report::clients::ModelView;
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::tokens;
use mcpgrill_protocol::tool_policy::ToolPolicy;
use mcpgrill_suites::clients::{first_look, model_view};
use serde_json::{Value, json};

use crate::args::TargetArgs;
use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write it as JSON to a file, or to stdout
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = console::STDOUT)]
    json: Option<PathBuf>,
    /// Show each description in full
    #[arg(long, short)]
    verbose: bool,
    /// Show the tools as this client's model gets them: a name such as codex, or a profile's .toml file
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    #[command(flatten)]
    target: TargetArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let target = Arc::new(self.target.resolve()?);
        let client = self.client.as_deref().map(crate::args::clients::profile).transpose()?;
        let (supervisor, view) = runtime::run(async |interrupt| {
            let started = interrupt.run_until_cancelled(Supervisor::start(&target, &target.revisions)).await;
            let supervisor = started.ok_or_else(Error::interrupted)?.map_err(|it| Error::cannot_test(&target, &it))?;
            let mut view = None;
            if let Some(client) = &client {
                let observed = first_look(&supervisor.server, &supervisor.session).await;
                view = Some(model_view(client, &observed, &target.scrubber));
            }
            supervisor.stop().await;
            Ok((supervisor, view))
        })?;
        let Supervisor { session, surface, policy, .. } = &supervisor;
        let mut report = target.begin_report(Kind::Check);
        (report.transport, report.revisions) = (session.transport(), vec![session.revision()]);
        report.surface = Some(Surface::clone(surface));
        target.finish_report(&mut report);
        match &view {
            Some(view) => self.show_view(view)?,
            None => self.show(&report, policy)?,
        }

        let gaps = unread_lists(&supervisor);
        gaps.iter().for_each(|gap| console::tell(&format!("error: {}", target.scrubber.text(gap))));
        Ok(if gaps.is_empty() { Exit::Clean } else { Exit::CannotTest })
    }

    fn show_view(&self, view: &ModelView) -> Result<(), BadInput> {
        self.json.iter().try_for_each(|path| console::print_or_save(path, &format!("{:#}\n", json!(view))))?;
        if self.json.as_ref().is_some_and(|path| path == console::STDOUT) {
            return Ok(());
        }
        console::print(&mcpgrill_reports::model_view(view, self.verbose))
    }

    fn show(&self, report: &Report, policy: &ToolPolicy) -> Result<(), BadInput> {
        let (Some(surface), [revision]) = (&report.surface, &report.revisions[..]) else { return Ok(()) };
        if let Some(path) = &self.json {
            let mut all = json!(surface);
            (all["revision"], all["transport"]) = (json!(revision), json!(report.transport));
            let listed = all["tools"].as_array_mut().into_iter().flatten().zip(&surface.tools);
            for (entry, tool) in listed.filter(|(entry, _)| entry.is_object()) {
                (entry["tokens"], entry["may_call"]) =
                    (json!(tokens::of_tool(tool)), json!(policy.may_pick(tool.name())));
            }
            console::print_or_save(path, &format!("{all:#}\n"))?;
        }
        if self.json.as_deref().is_some_and(console::is_stdout) {
            return Ok(());
        }
        let identity = ["name", "version"].iter().filter_map(|key| surface.server.get(key).and_then(Value::as_str));
        let name = Some(Vec::from_iter(identity).join(" ")).filter(|name| !name.is_empty());
        let title = format!("{} over {}, {revision}", name.as_ref().unwrap_or(&report.target), report.transport);
        console::print(&mcpgrill_reports::offer::render(&title, surface, policy, self.verbose))
    }
}

/// A list that failed must not pass for an empty one.
fn unread_lists(Supervisor { session, surface, .. }: &Supervisor) -> Vec<String> {
    let failed = session.read(|transcript| {
        let gap = |method: &str| match transcript.responses().filter(|it| it.answers(method)).last() {
            // Servers that have no templates often lack the method.
            Some(last) if last.get("result").is_some() || method.contains("templates") => None,
            Some(last) => Some(format!("{method} got error {} {}", last["error"]["code"], last["error"]["message"])),
            None => Some(format!("{method} got no answer")),
        };
        Vec::from_iter(surface.listings().filter_map(|listing| gap(listing.method)))
    });
    failed.into_iter().chain(surface.overlong.iter().map(|listing| listing.cut_short())).collect()
}
