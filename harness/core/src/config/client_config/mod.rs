//! Targets from the configuration files of Claude Desktop, Claude Code, Codex, Cursor, Gemini CLI and VS Code.

mod entry;
mod env_file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde::Deserialize;
use serde_json::Value;

use self::entry::{Dialect, Input, Reader};
use super::Config;
use crate::input::advise;
use crate::{BadInput, input};

/// Anything laxer would misread mistakes: `"C:\Users"` would lose its backslash.
const AS_CLIENTS_READ: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_bare_decimal_point_numbers: false,
    allow_extended_string_escapes: false,
    allow_hexadecimal_numbers: false,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_non_finite_numbers: false,
    allow_single_quoted_strings: false,
    allow_unary_plus_numbers: false,
};
const CLIENT_FOLDERS: [&str; 4] = [".codex", ".cursor", ".gemini", ".vscode"];

/// Entries stay unread until they are chosen, so that a bad one stops no other.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with `mcpServers` or `servers`")]
struct File {
    #[serde(alias = "mcp_servers")]
    mcp_servers: BTreeMap<String, Value>,
    /// VS Code's name for them.
    servers: BTreeMap<String, Value>,
    inputs: Vec<Input>,
    /// Gemini CLI says `mcp.excluded`.
    #[serde(alias = "excluded")]
    disabled_mcp_servers: Vec<String>,
    /// VS Code's settings hold the same under this key.
    mcp: Option<Box<File>>,
    /// Claude Code's own file holds the same for each project's folder.
    projects: BTreeMap<PathBuf, File>,
}

/// The servers called `names`, or with no names all that are not disabled. One with a bad entry is `unusable`.
pub fn read(path: &Path, names: &[String]) -> Result<Vec<Config>, BadInput> {
    let (source, origin) = (input::read_file(path)?, path.display().to_string());
    let is_toml = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
    let file: Option<File> = if is_toml {
        toml::from_str(&source).map_err(|error| BadInput::in_toml(&error, &source, &origin))?
    } else {
        jsonc_parser::parse_to_serde_value(&source, &AS_CLIENTS_READ).map_err(|error| {
            BadInput(format!("{origin}:{}: {}", error.line_display(), advise(&error.kind().to_string())))
        })?
    };
    let file = file.unwrap_or_default().flattened();
    let dialect = match file.mcp_servers.is_empty() {
        _ if is_toml => Dialect::Codex,
        true => Dialect::VsCode,
        false if file.is_of_gemini(path) => Dialect::Gemini,
        false => Dialect::Other,
    };
    let reader = Reader { source: &source, origin: &origin, workspace: workspace(path), inputs: &file.inputs, dialect };
    let chosen = file.choose(names).map_err(|problem| BadInput(format!("{origin} {problem}")))?;
    let read = |(name, entry): (&String, &Value)| {
        let config = reader.target(entry, name).unwrap_or_else(|it| Config { unusable: Some(it), ..Config::default() });
        Config { name: Some(name.clone()), exposure: config.exposure_in(path, &source), ..config }
    };
    Ok(chosen.into_iter().map(read).collect())
}

impl File {
    /// With all that applies in the current folder at its top level.
    fn flattened(mut self) -> Self {
        let project = std::env::current_dir().ok().and_then(|here| self.projects.remove(&here));
        for inner in self.mcp.take().map(|mcp| *mcp).into_iter().chain(project).map(Self::flattened) {
            self.mcp_servers.extend(inner.mcp_servers);
            self.servers.extend(inner.servers);
            self.inputs.extend(inner.inputs);
            self.disabled_mcp_servers.extend(inner.disabled_mcp_servers);
        }
        self
    }

    fn is_of_gemini(&self, path: &Path) -> bool {
        ["settings.json", "gemini-extension.json"].iter().any(|name| path.ends_with(name))
            || self.mcp_servers.values().any(|entry| entry.get("httpUrl").is_some())
    }

    fn choose(&self, names: &[String]) -> Result<BTreeMap<&String, &Value>, String> {
        let mut servers: BTreeMap<_, _> = self.servers.iter().chain(&self.mcp_servers).collect();
        if servers.is_empty() {
            return Err("has no server under `mcpServers`, `servers` or `mcp_servers`".to_owned());
        }
        if let Some(unknown) = names.iter().find(|name| !servers.contains_key(name)) {
            let known: Vec<_> = servers.keys().map(|name| name.as_str()).collect();
            return Err(format!("has no server called `{unknown}`; it has {}", known.join(", ")));
        }
        servers.retain(|name, entry| {
            let is_off = entry["disabled"] == true || entry["enabled"] == false;
            names.contains(name) || (names.is_empty() && !is_off && !self.disabled_mcp_servers.contains(name))
        });
        if servers.is_empty() {
            Err("has only disabled servers; name one with --server".to_owned())
        } else {
            Ok(servers)
        }
    }
}

/// The project that a file belongs to. One in the home folder serves whichever project is open.
fn workspace(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_default();
    let folder = file.ancestors().skip(1).find(|folder| !CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name)));
    let project = folder.filter(|folder| Some(*folder) != std::env::home_dir().as_deref());
    project.map(Path::to_owned).or_else(|| std::env::current_dir().ok()).unwrap_or_default()
}
