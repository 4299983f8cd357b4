//! Runs of `check` against the reference server. Each is made once, however many trials ask for it.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;

use mcpgrill_core::report::Report;
use mcpgrill_core::target::Target;
use mcpgrill_runner as runner;
use mcpgrill_runner::Plan;
use mcpgrill_targets::launch::Launch;

use crate::cells::Cell;

/// Shorter than the default, since some faults cost a whole time-out.
const TIMEOUT: Duration = Duration::from_secs(4);
const GRACE: Duration = Duration::from_millis(30);

type Outcome = Result<Arc<Report>, String>;

static MADE: LazyLock<Mutex<HashMap<Run, Arc<OnceLock<Outcome>>>>> = LazyLock::new(Mutex::default);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Run {
    pub cell: Cell,
    pub profiles: &'static [&'static str],
    pub fault: Option<&'static str>,
    pub only: Option<&'static str>,
}

impl Run {
    pub fn report(self) -> Outcome {
        let slot = Arc::clone(MADE.lock().unwrap().entry(self).or_default());
        slot.get_or_init(|| self.make().map(Arc::new).map_err(|error| error.to_string())).clone()
    }

    pub fn is_sandboxed(self) -> bool {
        self.profiles.contains(&"sandboxed")
    }

    fn make(self) -> Result<Report, Box<dyn Error>> {
        let program = Path::new(env!("CARGO_BIN_EXE_mcpgrill"));
        let launch =
            Launch { program, transport: self.cell.transport.as_str(), profiles: self.profiles, fault: self.fault };
        let mut target = Target::from_toml(&launch.target_file()?, "the reference server")?;
        target.revisions = vec![self.cell.revision];
        (target.limits.timeout, target.limits.grace) = (TIMEOUT, GRACE);
        target.sandbox = self.is_sandboxed().then(|| program.to_owned());
        target.validate()?;
        let mut plan = Plan::new(mcpgrill_suites::catalogue());
        plan.only.add(self.only.map(str::to_owned).as_slice())?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(runner::check(Arc::new(target), &plan, &|_| {}))?)
    }
}
