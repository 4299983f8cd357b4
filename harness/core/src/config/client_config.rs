//! Targets from the configuration files of Claude Desktop, Claude Code, Cursor and VS Code.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde::Deserialize;
use serde_json::Value;

use super::Config;
use super::file::{Variables, variable_name};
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with `mcpServers` or `servers`")]
struct File {
    mcp_servers: BTreeMap<String, Entry>,
    servers: BTreeMap<String, Entry>,
    inputs: Vec<Input>,
    /// VS Code's settings hold the same under this key.
    mcp: Option<Box<File>>,
    /// Claude Code's own file holds the same for each project's folder.
    projects: BTreeMap<PathBuf, File>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a server: an object with a `command` or a `url`")]
struct Entry {
    command: Option<String>,
    args: Option<Vec<Value>>,
    cwd: Option<String>,
    env: Option<BTreeMap<String, Value>>,
    env_file: Option<String>,
    #[serde(alias = "serverUrl")]
    url: Option<String>,
    headers: Option<BTreeMap<String, Value>>,
    disabled: bool,
}

/// Something that VS Code would ask the user for.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    id: String,
    default: Option<String>,
}

/// The servers called `names`, or with no names all that are not disabled.
pub fn read(path: &Path, names: &[String]) -> Result<Vec<Config>, BadInput> {
    let (source, origin) = (input::read_file(path)?, path.display().to_string());
    let file: Option<File> = jsonc_parser::parse_to_serde_value(&source, &AS_CLIENTS_READ).map_err(|error| {
        BadInput(format!("{origin}:{}: {}", error.line_display(), advise(&error.kind().to_string())))
    })?;
    let File { servers, inputs, .. } = file.unwrap_or_default().flattened();
    let reader = Reader { source: &source, origin: &origin, workspace: workspace(path), inputs };
    let chosen = choose(&servers, names).map_err(|problem| BadInput(format!("{origin} {problem}")))?;
    chosen.into_iter().map(|(name, entry)| reader.target(name, entry)).collect()
}

impl File {
    /// With every server that applies in the current folder in `servers`.
    fn flattened(mut self) -> Self {
        self.servers.append(&mut self.mcp_servers);
        let project = std::env::current_dir().ok().and_then(|here| self.projects.remove(&here));
        for inner in self.mcp.take().map(|mcp| *mcp).into_iter().chain(project).map(Self::flattened) {
            self.servers.extend(inner.servers);
            self.inputs.extend(inner.inputs);
        }
        self
    }
}

fn choose<'a>(servers: &'a BTreeMap<String, Entry>, names: &[String]) -> Result<Vec<(&'a String, &'a Entry)>, String> {
    if servers.is_empty() {
        return Err("has no server under `mcpServers` or `servers`".to_owned());
    }
    if let Some(unknown) = names.iter().find(|name| !servers.contains_key(*name)) {
        let known: Vec<_> = servers.keys().map(String::as_str).collect();
        return Err(format!("has no server called `{unknown}`; it has {}", known.join(", ")));
    }
    let is_chosen = |(name, entry): &(&String, &Entry)| names.contains(name) || names.is_empty() && !entry.disabled;
    match servers.iter().filter(is_chosen).collect::<Vec<_>>() {
        none if none.is_empty() => Err("has only disabled servers; name one with --server".to_owned()),
        chosen => Ok(chosen),
    }
}

/// The project that a file belongs to. One in the home folder serves whichever project is open.
fn workspace(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_default();
    let folder = file.ancestors().skip(1).find(|folder| !folder.ends_with(".vscode") && !folder.ends_with(".cursor"));
    let project = folder.filter(|folder| Some(*folder) != std::env::home_dir().as_deref());
    project.map(Path::to_owned).or_else(|| std::env::current_dir().ok()).unwrap_or_default()
}

struct Reader<'a> {
    source: &'a str,
    origin: &'a str,
    workspace: PathBuf,
    inputs: Vec<Input>,
}

impl Reader<'_> {
    fn target(&self, name: &str, entry: &Entry) -> Result<Config, BadInput> {
        let mut target = Config { name: Some(name.to_owned()), ..Config::default() };
        let variables = Variables::new(self.source, self.origin);
        let fill = |text: &str| variables.fill(text, |variable| self.look_up(variable, &variables));
        let fill_all = |values: &Option<BTreeMap<String, Value>>| {
            let given = values.iter().flatten().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| Ok((name.clone(), fill(&word(value))?))).collect::<Result<Vec<_>, BadInput>>()
        };
        match (&entry.command, &entry.url) {
            (Some(command), _) => {
                let arguments: Result<_, _> = entry.args.iter().flatten().map(|it| fill(&word(it))).collect();
                target.command = self.command(fill(command)?, arguments?);
            }
            (None, Some(url)) => target.url = Some(fill(url)?),
            (None, None) => {
                let line = input::line_of(self.source, self.source.find(&Value::from(name).to_string()).unwrap_or(0));
                return Err(BadInput(format!("{}:{line}: `{name}` needs a `command` or a `url`", self.origin)));
            }
        }
        if let Some(file) = &entry.env_file {
            target.env.extend(input::read_file(&self.workspace.join(fill(file)?))?.lines().filter_map(assignment));
        }
        target.env.extend(fill_all(&entry.env)?);
        target.headers.extend(fill_all(&entry.headers)?);
        target.cwd = Some(self.workspace.join(fill(entry.cwd.as_deref().unwrap_or("."))?));
        target.secret_variables = variables.secrets.take();
        Ok(target)
    }

    /// Cursor takes a whole command line as the `command`.
    fn command(&self, program: String, arguments: Vec<String>) -> Vec<String> {
        let is_a_line = arguments.is_empty() && program.contains(' ') && !self.workspace.join(&program).exists();
        let words = shlex::split(&program).filter(|_| is_a_line && !program.contains('\\'));
        words.unwrap_or_else(|| [vec![program], arguments].concat())
    }

    fn look_up(&self, variable: &str, variables: &Variables) -> Result<Option<String>, String> {
        let path = |path: &Path| Ok(Some(path.display().to_string()));
        match (variable, variable.split_once(':')) {
            ("workspaceFolder", _) => path(&self.workspace),
            ("workspaceFolderBasename", _) => path(self.workspace.file_name().unwrap_or_default().as_ref()),
            ("userHome", _) => path(&std::env::home_dir().ok_or("there is no home folder")?),
            ("pathSeparator" | "/", _) => Ok(Some(MAIN_SEPARATOR_STR.to_owned())),
            (_, Some(("env", name))) => variables.environment(name).map(Some),
            (_, Some(("input", id))) => {
                let name = variable_name(id);
                let default = || self.inputs.iter().find(|input| input.id == id)?.default.clone();
                let value = variables.environment(&name).ok().or_else(default);
                value.map(Some).ok_or(format!("the client would ask for `{id}`; set the environment variable {name}"))
            }
            (_, Some((name, default))) if default.starts_with('-') => {
                let value = variables.environment(name).ok().filter(|value| !value.is_empty());
                Ok(value.or_else(|| default.strip_prefix('-').map(str::to_owned)))
            }
            (_, Some(("config" | "command", _))) => Err(format!("only the editor knows ${{{variable}}}")),
            _ => variables.plain(variable),
        }
    }
}

/// People write `8080` and `true` where a string is due.
fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A line of a `.env` file.
fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = value.trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
    let value = quoted.or(value.split(" #").next().map(str::trim_end))?;
    (!name.starts_with('#')).then(|| (name.trim().to_owned(), value.to_owned()))
}
