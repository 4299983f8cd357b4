//! The part of a new target file that says how to reach the server.

use std::collections::BTreeMap;
use std::path::{Path, absolute};

use mcpgrill_core::config::variable_name;
use mcpgrill_core::scrub::REDACTED;
use mcpgrill_core::target::Target;
use toml::Value;

use super::{Survey, inline};

const PREAMBLE: &str = "\
# How mcpgrill reaches and tests this server. A `mcpgrill.toml` in the current folder is the default target.
# A dollar sign and a name in braces read the environment; {scratch} is a new empty folder at each launch.
";

pub struct Connection {
    name: Option<String>,
    keys: Vec<(&'static str, Value)>,
    /// The environment variables that stand in for secrets.
    pub variables: Vec<String>,
}

impl Connection {
    /// `folder` is where the file will be.
    pub fn of(target: &Target, folder: Option<&Path>) -> Self {
        let mut variables = Vec::new();
        let mut hide = |label: &str, text: &str| {
            let mut hidden = target.scrubber.text(text);
            while hidden.contains(REDACTED) {
                let name = variable_for(label, &variables);
                hidden = hidden.replacen(REDACTED, &format!("${{{name}}}"), 1);
                variables.push(name);
            }
            Value::from(hidden)
        };
        let mut keys = Vec::new();
        if target.is_launched() {
            let words: Vec<_> = target.command.iter().map(|word| hide("server secret", word)).collect();
            keys.push(("command", words.into()));
            keys.extend(working_folder(target, folder).map(|cwd| ("cwd", cwd.into())));
        }
        keys.extend(target.url.as_ref().map(|url| ("url", hide("url secret", url))));
        for (key, values) in [("env", &target.env), ("headers", &target.headers)] {
            let values: BTreeMap<_, _> = values.iter().map(|(name, value)| (name.clone(), hide(name, value))).collect();
            keys.extend((!values.is_empty()).then(|| (key, values.into())));
        }
        keys.extend(target.transport.map(|transport| ("transport", transport.as_str().into())));
        keys.extend(target.proxy.as_ref().map(|proxy| ("proxy", hide("proxy password", proxy))));
        for (key, file) in [("cacert", &target.cacert), ("cert", &target.cert), ("key", &target.key)] {
            let file = file.as_ref().and_then(|file| absolute(target.locate(file)).ok());
            keys.extend(file.map(|file| (key, file.display().to_string().into())));
        }
        let switches = [
            ("insecure", target.insecure),
            ("inherit_env", target.inherit_env),
            ("allow_destructive", target.allow_destructive),
        ];
        keys.extend(switches.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| (key, true.into())));
        Self { name: target.name.clone(), keys, variables }
    }

    pub fn to_toml(&self, survey: &Survey) -> String {
        let name = self.name.as_deref().or(survey.surface.server["name"].as_str());
        let mut text = PREAMBLE.to_owned();
        text.extend(name.and_then(|name| inline(&name)).map(|name| format!("name = {name}\n")));
        text.extend(self.keys.iter().map(|(key, value)| format!("{key} = {value}\n")));
        text += "\n# What the SDK gets wrong is reported, but does not fail `check`.\naccept_sdk = true\n";
        text += "\n# The revisions that it speaks today. Pinned, so that an upgrade cannot turn CI red.\n";
        text + &format!("revisions = {}\n", inline(&survey.revisions).unwrap_or_default())
    }
}

/// `X-Api-Key` becomes `X_API_KEY`, and a second one `X_API_KEY_2`.
fn variable_for(label: &str, taken: &[String]) -> String {
    let name = variable_name(label);
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.clone()].into_iter().chain(numbered).find(|name| !taken.contains(name)).unwrap_or_default()
}

/// Where the command runs, as seen from the file's folder, unless that is the same.
fn working_folder(target: &Target, folder: Option<&Path>) -> Option<String> {
    let [cwd, folder] =
        [target.cwd.as_deref(), folder].map(|path| absolute(Path::new(".").join(path.unwrap_or(".".as_ref()))));
    let (cwd, folder) = (cwd.ok()?, folder.ok()?);
    let relative = match (cwd.strip_prefix(&folder), folder.strip_prefix(&cwd)) {
        (Ok(below), _) => below.to_owned(),
        (_, Ok(above)) if !above.iter().any(|step| step == "..") => above.iter().map(|_| "..").collect(),
        _ => cwd.clone(),
    };
    (cwd != folder).then(|| relative.display().to_string())
}
