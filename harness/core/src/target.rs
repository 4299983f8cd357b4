//! A configuration in use: where it came from, and what a run keeps beside it.

use std::path::Path;
use std::sync::Arc;

use mcpgrill_protocol::Transport;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::text::is_misspelling;

use crate::BadInput;
use crate::config::{Config, client_config, register_secrets};
use crate::network::Endpoint;
use crate::report::{FORMAT, Kind, Level, Report, Run};
use crate::scrub::Scrubber;
use crate::tracing::Tracing;

/// It dereferences to its configuration.
#[derive(Debug, Clone, Default, derive_more::Deref, derive_more::DerefMut)]
pub struct Target {
    #[deref]
    #[deref_mut]
    config: Config,
    /// The target file or client configuration that it came from.
    file: Option<String>,
    /// The command-line words that name it, for the command that repeats a failure.
    pub invocation: Vec<String>,
    pub scrubber: Scrubber,
    pub tracing: Option<Arc<Tracing>>,
    /// A launched server writes to this process's stderr, so nothing of it is kept to explain a death.
    pub shares_stderr: bool,
    /// What the run saw that matters to clients. Clones share it.
    pub observed: Arc<parking_lot::Mutex<Option<mcpgrill_clients::Observed>>>,
}

impl Target {
    pub fn from_file(path: &Path) -> Result<Self, BadInput> {
        Ok(Self::in_file(Config::from_file(path)?, "--target", path))
    }

    /// From a target file's text. `origin` names it in errors.
    pub fn from_toml(source: &str, origin: &str) -> Result<Self, BadInput> {
        Ok(Self { config: Config::from_toml(source, origin)?, ..Self::default() })
    }

    /// The servers called `names` in a client's configuration, or with no names all that are not disabled.
    pub fn from_client_config(path: &Path, names: &[String]) -> Result<Vec<Self>, BadInput> {
        let named = |config| {
            let mut target = Self::in_file(config, "--client-config", path);
            target.invocation.extend(["--server".to_owned(), target.config.name.clone().unwrap_or_default()]);
            target
        };
        Ok(client_config::read(path, names)?.into_iter().map(named).collect())
    }

    fn in_file(config: Config, flag: &str, path: &Path) -> Self {
        let file = path.display().to_string();
        Self { config, invocation: vec![flag.to_owned(), file.clone()], file: Some(file), ..Self::default() }
    }

    pub fn set_url(&mut self, url: &str) {
        self.url = Some(url.to_owned());
        self.invocation.extend(["--url", url].map(str::to_owned));
    }

    /// It goes last, since a command ends the command line.
    pub fn set_command(&mut self, words: Vec<String>) {
        self.invocation.extend(["--".to_owned()].into_iter().chain(words.clone()));
        self.command = words;
    }

    /// Teaches the scrubber the target's secrets, and rejects a target that cannot work.
    pub fn validate(&self) -> Result<(), BadInput> {
        register_secrets(self, &self.scrubber);
        self.config.validate()?;
        Endpoint::validate(self)
    }

    /// The name for reports: the given one, or else the URL or command.
    pub fn label(&self) -> String {
        let label = self.name.clone().or_else(|| self.url.clone()).unwrap_or_else(|| self.command.join(" "));
        self.scrubber.text(&label)
    }

    /// The shell command that runs `verb` on this target with `flags`.
    pub fn repeat_command(&self, verb: &str, flags: &[&str]) -> String {
        let target = self.invocation.iter().map(|word| self.scrubber.text(word));
        let words: Vec<_> = ["mcpgrill", verb].iter().chain(flags).map(ToString::to_string).chain(target).collect();
        shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
    }

    /// An empty report of a run that starts now. A URL is presumed to speak Streamable HTTP.
    pub fn begin_report(&self, kind: Kind) -> Report {
        let (version, started) = (env!("CARGO_PKG_VERSION").to_owned(), format!("{:.3}", jiff::Timestamp::now()));
        Report {
            format: FORMAT,
            kind,
            target: self.label(),
            file: self.file.clone(),
            transport: if self.url.is_some() { Transport::Http } else { Transport::Stdio },
            revisions: Vec::new(),
            pinned: self.revisions.clone(),
            partial: false,
            obstacles: Vec::new(),
            locked_out: false,
            notes: Endpoint::notes(self).into_iter().chain(self.exposure.clone()).collect(),
            filters: Vec::new(),
            fail_on: Level::GATING_BY_DEFAULT.to_vec(),
            stale: Vec::new(),
            sdk: None,
            accept_sdk: false,
            called: None,
            next_step: None,
            results: Vec::new(),
            surface: None,
            clients: Default::default(),
            fuzz: None,
            load: None,
            traffic: None,
            eval: None,
            run: Run { version, started, ..Run::default() },
        }
    }

    /// A misspelt rule tests less than was meant, or protects nothing. One that denies by pattern may be a precaution.
    fn idle_tool_rules(&self, surface: &Surface) -> Vec<String> {
        let names = surface.tools.iter().map(|tool| tool.name());
        let allowing = self.tools.allow.unmatched(names.clone()).into_iter().map(|glob| ("allow", glob));
        let denying = self.tools.deny.unmatched(names.clone()).into_iter();
        let denying = denying.filter(|glob| names.clone().any(|name| is_misspelling(glob, name)));
        let idle = allowing.chain(denying.map(|glob| ("deny", glob))).filter(|_| !surface.tools.is_empty());
        idle.map(|(rule, glob)| format!("`{glob}` in --{rule}-tool or tools.{rule} matches no tool")).collect()
    }

    /// Sorts the report, takes secrets out of what the server said, and notes how long the run took.
    pub fn finish_report(&self, report: &mut Report) {
        report.revisions.sort();
        report.notes.extend(report.surface.iter().flat_map(|surface| self.idle_tool_rules(surface)));
        report.results.sort_by(|a, b| a.key().cmp(&b.key()));
        report.surface.iter_mut().for_each(|surface| scrub_and_sort(surface, &self.scrubber));
        let quotes = report.load.iter_mut().flat_map(|load| load.failure_examples.values_mut().chain(&mut load.notes));
        let own = report.obstacles.iter_mut().chain(&mut report.notes);
        own.chain(quotes).for_each(|text| *text = self.scrubber.text(text));
        report.called = report.called.take().map(|names| names.iter().map(|name| self.scrubber.text(name)).collect());
        report.run.stop_clock();
        report.run.traces = self.tracing.as_ref().map(|tracing| tracing.conclude(report, &self.scrubber));
    }
}

/// The order of a server's lists may vary.
fn scrub_and_sort(surface: &mut Surface, scrubber: &Scrubber) {
    let Surface { server, capabilities, instructions, tools, prompts, resources, resource_templates, .. } = surface;
    let lists = [prompts, resources, resource_templates];
    [server, capabilities, instructions].into_iter().for_each(|value| scrubber.json(value));
    tools.iter_mut().for_each(|tool| scrubber.json(&mut tool.0));
    tools.sort_by(|a, b| a.name().cmp(b.name()));
    for list in lists {
        list.iter_mut().for_each(|item| scrubber.json(item));
        list.sort_by_cached_key(|item| ["uri", "uriTemplate", "name"].map(|key| item[key].as_str().map(str::to_owned)));
    }
}
