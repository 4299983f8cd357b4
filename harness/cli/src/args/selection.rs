//! The arguments that choose checks, and the run that they describe.

use std::sync::Arc;

use indicatif::ProgressBar;
use mcpgrill_core::BadInput;
use mcpgrill_core::check::Check;
use mcpgrill_core::report::Report;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::{Globs, text};
use mcpgrill_reports::Matrix;
use mcpgrill_runner as runner;
use mcpgrill_runner::{Plan, Progress};
use mcpgrill_suites::clients::{self, OBSERVER};
use mcpgrill_suites::production::NAMES_DISTINCT;
use tokio_util::sync::CancellationToken;

use super::clients::ClientArgs;
use super::{headings, values};
use crate::console;
use crate::exit::{Error, Exit};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Which checks")]
pub struct SelectionArgs {
    /// Run only the checks whose id matches, such as 'tools/*'. `mcpgrill list` shows the ids
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the checks whose id matches
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// How many checks run side by side
    #[arg(long, short, value_name = "N", default_value_t = runner::DEFAULT_JOBS, value_parser = values::whole::<usize>, help_heading = headings::LIMITS)]
    jobs: usize,
    /// Do not fail the run for what the server's SDK causes
    #[arg(long, help_heading = headings::VERDICT)]
    accept_sdk: bool,
    /// Only the newest revisions are graded, and the checks of `fuzz` may be chosen too.
    #[arg(skip)]
    pub is_for_review: bool,
    #[command(flatten)]
    clients: ClientArgs,
}

impl SelectionArgs {
    /// Runs the chosen checks, and finds whose fault each failure is.
    pub async fn check(&self, target: Target, interrupt: &CancellationToken) -> Result<Report, Error> {
        let target = Arc::new(target);
        let mut report = Report { accept_sdk: self.accept_sdk, ..self.run(&target, interrupt).await? };
        crate::attribution::attribute(&target, &mut report, interrupt).await;
        self.judge_for_clients(vec![(&target, &mut report)])?;
        Ok(report)
    }

    /// Runs the chosen checks, with a progress bar on a terminal.
    pub async fn run(&self, target: &Arc<Target>, interrupt: &CancellationToken) -> Result<Report, Error> {
        let plan = Plan { interrupt: interrupt.clone(), newest_only: self.is_for_review, ..self.plan()? };
        let bar = console::progress_bar("{prefix} {bar:30} {pos}/{len} {wide_msg}");
        let report = runner::check(Arc::clone(target), &plan, &|step| show(&bar, step)).await;
        bar.finish_and_clear();
        let only = self.only.iter().map(|glob| format!("--only {glob}"));
        let filters = only.chain(self.skip.iter().map(|glob| format!("--skip {glob}"))).collect();
        let mut report = Report { filters, ..report.map_err(|cause| Error::cannot_test(target, &cause))? };
        report
            .notes
            .extend(self.skip.iter().filter_map(|glob| ensure_match("--skip", glob, &plan).err()).map(|it| it.0));
        report.results.retain(|result| result.id != OBSERVER.id);
        Ok(report)
    }

    /// Judges what these runs observed, as the servers of one client.
    pub fn judge_for_clients(&self, runs: Vec<(&Target, &mut Report)>) -> Result<(), BadInput> {
        let plan = self.plan()?;
        clients::add_results(runs, self.clients.choices()?, &|check| plan.selects(check));
        Ok(())
    }

    /// Runs them on each target in turn. One that cannot be tested does not stop the others.
    pub async fn check_each(&self, targets: Vec<Target>, interrupt: &CancellationToken) -> Result<Matrix, Error> {
        let mut matrix = Matrix::default();
        for target in targets {
            let name = target.label();
            console::tell(&format!("checking {name}"));
            match self.check(target, interrupt).await {
                Ok(report) => matrix.reports.push(report),
                Err(Error { exit: Exit::CannotTest, message }) => drop(matrix.untested.insert(name, message)),
                Err(error) => return Err(error),
            }
            if matrix.reports.last().is_some_and(|report| report.partial) {
                break;
            }
        }
        Ok(matrix)
    }

    pub fn selects(&self, check: &Check) -> bool {
        self.plan().is_ok_and(|plan| plan.selects(check))
    }

    fn plan(&self) -> Result<Plan, BadInput> {
        let mut plan = Plan { jobs: self.jobs, ..Plan::new(mcpgrill_suites::catalogue()) };
        plan.catalogue.extend(mcpgrill_fuzz::CHECKS.iter().filter(|_| self.is_for_review));
        self.only.iter().try_for_each(|glob| ensure_match("--only", glob, &plan))?;
        plan.only.add(&self.only)?;
        plan.skip.add(&self.skip)?;
        if self.clients.is_given() || clients::CHECKS.iter().any(|check| plan.selects(check)) {
            // A bad profile is found before the run.
            self.clients.choices()?;
            plan.catalogue.push(&OBSERVER);
            plan.only.add(&Vec::from_iter(self.only.first().map(|_| OBSERVER.id.to_owned())))?;
        }
        Ok(plan)
    }
}

fn ensure_match(flag: &str, glob: &str, plan: &Plan) -> Result<(), BadInput> {
    let known = plan.catalogue.iter().copied().chain([&NAMES_DISTINCT]).chain(&*clients::CHECKS);
    let ids: Vec<_> = known.map(|check| check.id).collect();
    let globs = Globs::try_from(vec![glob.to_owned()])?;
    if ids.iter().any(|id| globs.matches(id)) {
        return Ok(());
    }
    let areas: Vec<_> = ids.iter().filter_map(|id| id.split_once('/')).map(|(area, _)| format!("{area}/*")).collect();
    let advice = match text::nearest(glob, ids.iter().copied().chain(areas.iter().map(String::as_str))) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`mcpgrill list` shows them all".to_owned(),
    };
    Err(BadInput(format!("{flag} `{glob}` matches no check; {advice}")))
}

fn show(bar: &ProgressBar, step: Progress) {
    match step {
        Progress::Revision { revision, checks } => {
            bar.set_prefix(revision.as_str());
            bar.set_length(checks as u64);
            bar.set_position(0);
        }
        Progress::Finished(id) => {
            bar.set_message(id);
            bar.inc(1);
        }
    }
}
