//! The target that `--demo` stands for.

use mcpgrill_core::BadInput;
use mcpgrill_core::target::Target;
use mcpgrill_targets::launch::{DEMO_PROFILE, Launch};

/// This very program, serving the reference server over HTTP.
pub fn target() -> Result<Target, BadInput> {
    let program = std::env::current_exe().map_err(|error| BadInput(format!("cannot find this program: {error}")))?;
    let launch = Launch { program: &program, transport: "http", profiles: &[DEMO_PROFILE], fault: None };
    let mut target = Target::from_toml(&launch.target_file().map_err(BadInput)?, "--demo")?;
    target.invocation = vec!["--demo".to_owned()];
    Ok(target)
}
