//! The folders in which a server is likely to work, going by how it was launched.

use std::path::{Path, PathBuf};

/// Variables that name a folder to every program.
const COMMON: [&str; 6] = ["HOME", "OLDPWD", "PATH", "PWD", "SHELL", "TMPDIR"];

#[derive(Debug, Clone, Default)]
pub struct Folders {
    pub working: PathBuf,
    pub home: Option<PathBuf>,
    /// Those that its words and variables name, then the working one, then those of the files that they name.
    pub own: Vec<PathBuf>,
}

impl Folders {
    pub fn of(server: &std::process::Command) -> std::io::Result<Self> {
        let working = server.get_current_dir().unwrap_or(Path::new(".")).canonicalize()?;
        let variables = || server.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?)));
        let home =
            variables().find(|(name, _)| *name == "HOME").map(|(_, home)| home.into()).or_else(std::env::home_dir);
        let words = server.get_args().chain(variables().filter(|(name, _)| !COMMON.contains(name)).map(|(_, it)| it));
        let named: Vec<_> = words.filter_map(|word| Some(working.join(word.to_str()?.rsplit('=').next()?))).collect();
        let parents = named.iter().filter(|path| !path.is_dir()).filter_map(|path| path.parent());
        let mut own = Vec::new();
        for folder in named.iter().chain([&working]).map(PathBuf::as_path).chain(parents).flat_map(Path::canonicalize) {
            if folder.is_dir() && folder.parent().is_some() && !own.contains(&folder) {
                own.push(folder);
            }
        }
        Ok(Self { working, home: home.and_then(|home| home.canonicalize().ok()), own })
    }
}
