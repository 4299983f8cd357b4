//! One server of a client's configuration, with its variables filled in as that client would.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::env_file;
use crate::config::Config;
use crate::config::file::{Variables, variable_name};
use crate::config::home::{expand_home, expand_home_in};
use crate::input::advise;
use crate::{BadInput, input};

const PATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

type Words = Option<BTreeMap<String, Value>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// It fills in no variables.
    Codex,
    /// It fills in `$NAME` too.
    Gemini,
    /// It adds an entry's `PATH` to its own.
    VsCode,
    Other,
}

/// The keys in snake case are Codex's.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with a `command` or a `url`")]
struct Entry {
    command: Option<String>,
    args: Option<Vec<Value>>,
    cwd: Option<String>,
    env: Words,
    #[serde(rename = "envFile")]
    env_file: Option<String>,
    env_vars: Vec<Value>,
    #[serde(alias = "serverUrl")]
    url: Option<String>,
    #[serde(rename = "httpUrl")]
    http_url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: Words,
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
}

/// Something that VS Code would ask the user for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Input {
    id: String,
    default: Option<String>,
}

pub(super) struct Reader<'a> {
    pub source: &'a str,
    pub origin: &'a str,
    pub workspace: PathBuf,
    pub inputs: &'a [Input],
    pub dialect: Dialect,
}

impl Reader<'_> {
    pub fn target(&self, entry: &Value, name: &str) -> Result<Config, BadInput> {
        let entry = Entry::deserialize(entry).map_err(|error| self.mistake(name, &advise(&error.to_string())))?;
        let variables = Variables::new(self.source, self.origin);
        let env = self.environment(&entry, &variables)?;
        let fill = |text: &str| self.fill(text, &variables, &env);
        let mut target = Config::default();
        match (&entry.command, entry.http_url.as_ref().or(entry.url.as_ref())) {
            (Some(command), _) => {
                let arguments: Result<_, _> = entry.args.iter().flatten().map(|it| fill(&word(it))).collect();
                target.command = self.command(fill(command)?, arguments?);
                expand_home_in(&mut target.command);
            }
            (None, Some(url)) => target.url = Some(fill(url)?),
            (None, None) => return Err(self.mistake(name, "it needs a `command` or a `url`")),
        }
        for (header, value) in given(&entry.headers) {
            target.headers.insert(header.clone(), fill(&value)?);
        }
        let from_variables = entry.env_http_headers.into_iter();
        target
            .headers
            .extend(from_variables.filter_map(|(header, it)| Some((header, variables.environment(&it).ok()?))));
        if let Some(variable) = &entry.bearer_token_env_var {
            let token = variables.environment(variable).map_err(|problem| self.mistake(name, &problem))?;
            target.headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
        }
        target.cwd = Some(self.workspace.join(expand_home(fill(entry.cwd.as_deref().unwrap_or("."))?)));
        (target.env, target.secret_variables) = (env, variables.secrets.take());
        Ok(target)
    }

    fn mistake(&self, name: &str, problem: &str) -> BadInput {
        let place = [Value::from(name).to_string(), format!(".{name}]")].iter().find_map(|it| self.source.find(it));
        BadInput(format!("{}:{}: `{name}`: {problem}", self.origin, input::line_of(self.source, place.unwrap_or(0))))
    }

    fn environment(&self, entry: &Entry, variables: &Variables) -> Result<BTreeMap<String, String>, BadInput> {
        let passed_on = entry.env_vars.iter().filter_map(|name| name.as_str().or(name["name"].as_str()));
        let mut env: BTreeMap<_, _> =
            passed_on.filter_map(|name| Some((name.to_owned(), variables.environment(name).ok()?))).collect();
        if let Some(file) = &entry.env_file {
            env.extend(env_file::read(&self.workspace.join(expand_home(self.fill(file, variables, &env)?)))?);
        }
        for (name, value) in given(&entry.env) {
            let value = self.fill(&value, variables, &env)?;
            env.insert(name.clone(), if name.eq_ignore_ascii_case("PATH") { self.search_path(&value) } else { value });
        }
        Ok(env)
    }

    /// An entry's `PATH` with the old one in it, where it asks for that or its client would add it.
    fn search_path(&self, given: &str) -> String {
        let old = std::env::var("PATH").unwrap_or_default();
        let folder =
            |it| if matches!(it, "$PATH" | "%PATH%") { old.clone() } else { expand_home(it).display().to_string() };
        let path = given.split(PATH_SEPARATOR).map(folder).collect::<Vec<_>>().join(PATH_SEPARATOR);
        if self.dialect == Dialect::VsCode && !path.contains(&old) { [old, path].join(PATH_SEPARATOR) } else { path }
    }

    /// Cursor takes a whole command line as the `command`.
    fn command(&self, program: String, arguments: Vec<String>) -> Vec<String> {
        let exists = self.workspace.join(expand_home(&program)).exists();
        let is_a_line = arguments.is_empty() && program.contains(' ') && !exists;
        let words = shlex::split(&program).filter(|_| is_a_line && !program.contains('\\'));
        words.unwrap_or_else(|| [vec![program], arguments].concat())
    }

    /// The entry's `own` variables stand in for those that the environment lacks.
    fn fill(&self, text: &str, variables: &Variables, own: &BTreeMap<String, String>) -> Result<String, BadInput> {
        let look_up = |variable: &str| match own.get(variable).filter(|_| std::env::var_os(variable).is_none()) {
            Some(value) => Ok(Some(value.clone())),
            None => self.look_up(variable, variables),
        };
        match self.dialect {
            Dialect::Codex => Ok(text.to_owned()),
            Dialect::Gemini => variables.fill(&with_braces(text), look_up),
            Dialect::VsCode | Dialect::Other => variables.fill(text, look_up),
        }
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

/// `$NAME` as `${NAME}`, where that variable is set. Any other dollar sign may be part of a password.
fn with_braces(text: &str) -> String {
    let mut pieces = text.split('$');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |braced, piece| {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) = piece.split_at(end);
        let is_set = !name.is_empty() && std::env::var_os(name).is_some();
        if is_set { format!("{braced}${{{name}}}{rest}") } else { format!("{braced}${piece}") }
    })
}

fn given(words: &Words) -> impl Iterator<Item = (&String, String)> {
    words.iter().flatten().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, word(value)))
}

/// People write `8080` and `true` where a string is due.
fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
