//! A client's rules as its TOML file gives them, and the profiles that are built in.

use mcpgrill_protocol::text::nearest;
use serde::{Deserialize, Serialize};

use crate::causes::{Cause, Scope};
use crate::condition::Condition;
use crate::offered::Status;
use crate::rewrite::Rewrite;

macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../profiles/", $folder, $name, ".toml")))),*]
    };
}

const CLIENTS: &[(&str, &str)] = files!("": "claude-code", "claude-desktop", "codex", "chatgpt", "gemini-cli", "vscode",
    "cursor", "windsurf", "langchain", "openai-agents", "dify", "coze");
const APIS: &[(&str, &str)] = files!("apis/": "anthropic", "gemini", "openai", "openai-names", "openai-chat");

#[derive(Debug, Clone)]
pub struct Profile {
    pub name: String,
    pub title: String,
    pub version: String,
    /// In the order in which they act. Those of the model's API come last.
    pub rules: Vec<Rule>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// What the client does, as a sentence without its subject.
    pub does: String,
    pub(crate) when: Option<Condition>,
    /// A JSON pointer. A listed tool that has something there is exempt.
    pub(crate) unless: Option<String>,
    /// The keywords under which the client does not look.
    #[serde(default)]
    pub(crate) skips: Vec<String>,
    #[serde(default)]
    pub effect: Effect,
    pub(crate) rewrite: Option<Rewrite>,
    /// It holds for so many sound servers that it is a finding only for a client that was asked about.
    #[serde(default)]
    pub quiet: bool,
    evidence: Option<Evidence>,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub date: String,
    #[serde(default)]
    pub source: String,
    /// The title of the model API that has this rule, unless it is the client's own.
    #[serde(skip)]
    pub api: Option<String>,
}

/// Gravest last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    #[default]
    Harmless,
    /// The model gets the tool whole, but it is harder to reach, or a call goes wrong.
    Degraded,
    Changed,
    ToolDropped,
    ServerDropped,
    /// It takes the tools of the client's other servers with it.
    RequestRefused,
}

/// How well a rule is proven.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    Reproduced,
    #[default]
    SourceCode,
    VendorDoc,
    /// It may have been fixed since.
    UserReport,
}

#[derive(Debug)]
pub enum ProfileError {
    Syntax(toml::de::Error),
    Meaning(String),
}

/// `version`, `date`, `source` and `evidence` hold for each rule that has none of its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    name: String,
    title: Option<String>,
    based_on: Option<String>,
    #[serde(default)]
    apis: Vec<String>,
    #[serde(default)]
    version: String,
    #[serde(default)]
    date: String,
    #[serde(default)]
    source: String,
    evidence: Option<Evidence>,
    #[serde(default)]
    rule: Vec<Rule>,
}

impl Profile {
    pub fn names() -> impl Iterator<Item = &'static str> {
        CLIENTS.iter().map(|(name, _)| *name)
    }

    pub fn built_in(name: &str) -> Result<Self, String> {
        look_up(CLIENTS, "client", name)
    }

    pub fn from_toml(text: &str) -> Result<Self, ProfileError> {
        let mut file: File = toml::from_str(text).map_err(ProfileError::Syntax)?;
        for (index, rule) in file.rule.iter_mut().enumerate() {
            rule.validate().map_err(|problem| ProfileError::Meaning(format!("rule {} {problem}", index + 1)))?;
            rule.evidence = rule.evidence.or(file.evidence);
            let own = [&mut rule.version, &mut rule.date, &mut rule.source];
            let unstated = own.into_iter().zip([&file.version, &file.date, &file.source]).filter(|it| it.0.is_empty());
            unstated.for_each(|(own, common)| own.clone_from(common));
        }
        let base = file.based_on.as_deref().map(Self::built_in).transpose().map_err(ProfileError::Meaning)?;
        let mut rules = base.map(|base| base.rules).unwrap_or_default();
        rules.append(&mut file.rule);
        for name in &file.apis {
            let api = look_up(APIS, "API", name).map_err(ProfileError::Meaning)?;
            rules.extend(api.rules.into_iter().map(|rule| Rule { api: Some(api.title.clone()), ..rule }));
        }
        rules.sort_by_key(|rule| rule.api.is_some());
        let title = file.title.unwrap_or_else(|| file.name.clone());
        Ok(Self { name: file.name, title, version: file.version, rules })
    }
}

fn look_up(files: &[(&str, &str)], kind: &str, name: &str) -> Result<Profile, String> {
    let names = || files.iter().map(|(name, _)| *name);
    let (_, text) = files.iter().find(|(known, _)| *known == name).ok_or_else(|| {
        let guess = nearest(name, names()).map(|near| format!(" did you mean `{near}`?")).unwrap_or_default();
        format!("there is no {kind} `{name}`;{guess} mcpgrill knows {}", Vec::from_iter(names()).join(", "))
    })?;
    Profile::from_toml(text).map_err(|error| format!("the profile of {name} is broken: {error:?}"))
}

impl Rule {
    pub fn evidence(&self) -> Evidence {
        self.evidence.unwrap_or_default()
    }

    /// The check under which it is reported. A harmless rule has none.
    pub fn cause(&self) -> Option<&'static Cause> {
        self.when.as_ref().filter(|_| self.effect != Effect::Harmless)?.cause()
    }

    /// Whether it fails a run for a client that the user named: it costs a tool, is proven, and can be cured.
    pub fn can_gate(&self) -> bool {
        let is_curable = self.cause().is_some_and(|cause| cause.scope != Scope::Circumstance);
        self.effect >= Effect::ToolDropped && self.evidence() != Evidence::UserReport && is_curable
    }

    fn validate(&self) -> Result<(), &'static str> {
        match (&self.when, self.effect, &self.rewrite) {
            (_, Effect::Harmless, None) => Err("needs an `effect` or a `rewrite`"),
            (None, effect, _) if effect != Effect::Harmless => Err("has an `effect`, and so needs a `when`"),
            _ if self.unless.as_ref().is_some_and(|pointer| !pointer.starts_with('/')) => {
                Err("needs a JSON pointer such as /outputSchema in `unless`")
            }
            _ => Ok(()),
        }
    }
}

impl Effect {
    pub fn status(self) -> Status {
        match self {
            Self::Harmless | Self::Degraded => Status::Works,
            Self::Changed => Status::Changed,
            Self::ToolDropped => Status::Dropped,
            Self::ServerDropped | Self::RequestRefused => Status::Refused,
        }
    }
}
