//! The target file with which mcpgrill tests this server.

use std::path::Path;

use toml::{Table, Value};

use crate::faults;

/// The profile that `--demo` runs.
pub const DEMO_PROFILE: &str = "protected";
/// The requests of `eval --demo`.
pub const DEMO_CASES: &str = include_str!("orders/cases.toml");
const PROBES: &[&str] = &[include_str!("orders/probes.toml"), include_str!("orders/interactive.toml")];

#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    /// The `mcpgrill` binary.
    pub program: &'a Path,
    /// `stdio`, `http` or `sse`.
    pub transport: &'a str,
    pub profiles: &'a [&'a str],
    pub fault: Option<&'a str>,
}

impl Launch<'_> {
    /// The command, the probes, and what each profile adds.
    pub fn target_file(&self) -> Result<String, String> {
        let profiles = faults::chosen(self.profiles.iter().copied(), self.fault.map(faults::fault).transpose()?)?;
        let program = self.program.to_string_lossy();
        let mut command = vec![&program, "serve"];
        command.extend(self.profiles.iter().flat_map(|profile| ["--profile", profile]));
        command.extend(self.fault.iter().flat_map(|fault| ["--fault", fault]));

        let mut file = Table::from_iter([("name".to_owned(), "orders".into())]);
        if self.transport != "stdio" {
            let path = if self.transport == "sse" { "sse" } else { "mcp" };
            file.insert("url".to_owned(), format!("http://127.0.0.1:{{port}}/{path}").into());
            command.extend(["--port", "{port}"]);
        }
        file.insert("command".to_owned(), command.into());
        for part in PROBES.iter().copied().chain(profiles.iter().map(|profile| profile.target)) {
            merge(&mut file, part.parse().map_err(|error: toml::de::Error| error.to_string())?);
        }
        Ok(file.to_string())
    }
}

/// Lays `over` on `file`. A value of `"unset"` takes its key out.
fn merge(file: &mut Table, over: Table) {
    for (key, value) in over {
        match (file.get_mut(&key), value) {
            (Some(Value::Table(kept)), Value::Table(added)) => merge(kept, added),
            (_, Value::String(word)) if word == "unset" => drop(file.remove(&key)),
            (_, value) => drop(file.insert(key, value)),
        }
    }
}
