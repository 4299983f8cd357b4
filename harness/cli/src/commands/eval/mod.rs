//! `mcpgrill eval`.

mod model;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::value_parser;
use mcpgrill_core::config::eval::{Case, Cases, Threshold, draft};
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, file, input};
use mcpgrill_eval::{Model, NotRun, Plan, Progress, Setup, View};
use mcpgrill_protocol::Globs;
use mcpgrill_protocol::words::count;
use mcpgrill_suites::clients::{first_look, model_view};
use mcpgrill_targets::launch::DEMO_CASES;
use model::ModelArgs;

use crate::args::words::{flag, switches};
use crate::args::{OutputArgs, TargetArgs, clients};
use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

const MOST_ATTEMPTS: usize = 20_000;
/// What messages call the file that `--demo` brings.
const DEMO_FILE: &str = "the demo's cases";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file of requests, each with its right tool [default: with --demo, 30 for the reference server]
    #[arg(value_name = "CASES", required_unless_present = "demo")]
    cases: Option<PathBuf>,
    /// Have the model write a first CASES file from the tool list
    #[arg(long, requires = "cases")]
    draft: bool,
    /// Ask each case so many times, to tell a model's randomness from a real change
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u16).range(1..=100))]
    repeat: u16,
    /// A limit that fails the run, such as 'selection_accuracy>=90%' or 'held_out:invalid_call_rate<5%'
    #[arg(long = "threshold", value_name = "LIMIT")]
    thresholds: Vec<Threshold>,
    /// Run only the cases whose name or request matches
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Show the details of held-out cases too
    #[arg(long)]
    show_held_out: bool,
    /// Give the model the tools as this client would: a name such as codex, or a profile's .toml file
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// The most answers of the model in one case
    #[arg(long, value_name = "N", default_value = "6", value_parser = value_parser!(u16).range(1..=100))]
    max_turns: u16,
    /// How many cases run at once
    #[arg(long, short, value_name = "N", default_value = "4", value_parser = value_parser!(u16).range(1..=256))]
    jobs: u16,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut target = self.target.resolve()?;
        let path = self.cases.as_deref().unwrap_or(Path::new(DEMO_FILE));
        if self.draft {
            return self.write_draft(target, path);
        }
        self.output.prepare()?;
        let plan = self.plan(&target, path)?;
        let model = self.model.open(&mut target, path)?;
        let target = Arc::new(target);
        let report = self.engage(&target, &model, async |setup| mcpgrill_eval::evaluate(&target, setup, &plan).await);
        let report = report.map_err(|error| self.output.admit(&target, Kind::Eval, error))?;
        let (filters, file) = (self.only.iter().map(|glob| format!("--only {glob}")).collect(), report.file.clone());
        let file = self.cases.as_ref().map(|path| path.display().to_string()).or(file);
        self.output.deliver(Report { filters, file, ..report })
    }

    fn plan(&self, target: &Target, path: &Path) -> Result<Plan, BadInput> {
        if self.cases.is_some() && !path.exists() {
            return Err(BadInput(format!(
                "there is no file {}; --draft has the model write a first one",
                path.display()
            )));
        }
        let source = self.cases.as_deref().map_or_else(|| Ok(DEMO_CASES.to_owned()), input::read_file)?;
        let mut cases = Cases::parse(&source, path, &target.scrubber)?;
        self.select(&mut cases.all)?;
        for threshold in &self.thresholds {
            cases.thresholds.extend((!cases.thresholds.contains(threshold)).then(|| threshold.clone()));
        }
        let covers = |it: &Threshold| cases.all.iter().any(|case| case.is_held_out == it.is_held_out);
        if let Some(idle) = self.thresholds.iter().find(|threshold| !covers(threshold)) {
            let why = if idle.is_held_out {
                "no case is held out"
            } else {
                "every case is held out; put held_out: before it"
            };
            return Err(BadInput(format!("the threshold `{idle}` covers nothing, since {why}")));
        }
        if cases.all.len() * usize::from(self.repeat) > MOST_ATTEMPTS {
            return Err(BadInput(format!("the cases times --repeat can be at most {MOST_ATTEMPTS}")));
        }
        let (repeat, max_turns) = (self.repeat.into(), self.max_turns.into());
        Ok(Plan { cases, repeat, max_turns, shows_held_out: self.show_held_out, words: self.words() })
    }

    /// Running a held-out case alone would show how it ends.
    fn select(&self, all: &mut Vec<Case>) -> Result<(), BadInput> {
        let matches = |globs: &Globs, case: &Case| {
            (self.show_held_out || !case.is_held_out) && (globs.matches(&case.name) || globs.matches(&case.ask))
        };
        for glob in &self.only {
            let globs = Globs::try_from(vec![glob.clone()])?;
            if !all.iter().any(|case| matches(&globs, case)) {
                return Err(BadInput(format!("--only `{glob}` matches no case that is shown; try '*WORD*'")));
            }
        }
        let globs = Globs::try_from(self.only.clone())?;
        all.retain(|case| globs.is_empty() || matches(&globs, case));
        Ok(())
    }

    fn words(&self) -> Vec<String> {
        [
            Vec::from_iter(self.cases.iter().map(|path| path.display().to_string())),
            self.model.words(),
            flag("--max-turns", [self.max_turns]),
            flag("--repeat", Some(self.repeat).filter(|repeat| *repeat > 1)),
            flag("--threshold", &self.thresholds),
            flag("--only", &self.only),
            flag("--client", &self.client),
            switches([("--show-held-out", self.show_held_out)]),
        ]
        .concat()
    }

    fn write_draft(&self, mut target: Target, path: &Path) -> Outcome {
        if path.exists() {
            return Err(BadInput(format!("{} exists; give --draft a new file", path.display())).into());
        }
        file::ensure_writable(path)?;
        let model = self.model.open(&mut target, path)?;
        let target = Arc::new(target);
        let drafted = self.engage(&target, &model, async |setup| mcpgrill_eval::draft(&target, setup).await)?;
        file::write(path, &draft::to_toml(&drafted.cases))?;
        let cases = count(drafted.cases.len(), "model-labelled case");
        console::tell(&format!("wrote {cases} to {}; check each label", path.display()));
        if drafted.dropped > 0 {
            console::tell(&format!("left out {} that did not fit a tool, or came twice", drafted.dropped));
        }
        if !drafted.uncovered.is_empty() {
            console::tell(&target.scrubber.text(&format!("no case is about {}", drafted.uncovered.join(", "))));
        }
        Ok(Exit::Clean)
    }

    /// Runs `work` with a progress bar.
    fn engage<T>(
        &self,
        target: &Target,
        model: &Model,
        work: impl AsyncFnOnce(&Setup) -> Result<T, NotRun>,
    ) -> Result<T, Error> {
        let client = self.client.as_deref().map(view).transpose()?;
        let bar = console::progress_bar("{bar:30} {pos}/{len} {elapsed}");
        let on_progress = &|progress| match progress {
            Progress::Starting { notice, conversations } => {
                console::tell(&target.scrubber.text(&notice));
                bar.set_length(conversations as u64);
                bar.enable_steady_tick(std::time::Duration::from_secs(1));
            }
            Progress::OneDone => bar.inc(1),
        };
        let outcome = runtime::run(async |interrupt| {
            let setup = Setup { model, client, jobs: self.jobs.into(), interrupt, on_progress };
            work(&setup).await.map_err(|cause| match cause {
                NotRun::Mistake(mistake) => mistake.into(),
                NotRun::Unreachable(cause) => Error::cannot_test(target, &cause),
                NotRun::Interrupted => Error::interrupted(),
            })
        });
        bar.finish_and_clear();
        outcome
    }
}

fn view(client: &str) -> Result<(String, View), BadInput> {
    let profile = clients::profile(client)?;
    let name = profile.name.clone();
    let view: View = Box::new(move |supervisor| {
        let (profile, server) = (profile.clone(), &supervisor.server);
        Box::pin(async move {
            model_view(&profile, &first_look(server, &supervisor.session).await, &server.target().scrubber)
        })
    });
    Ok((name, view))
}
