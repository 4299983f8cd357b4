//! The argument that names the clients in which a server must work.

use std::path::Path;
use std::sync::OnceLock;

use mcpgrill_clients::{Profile, ProfileError};
use mcpgrill_core::{BadInput, input};
use mcpgrill_suites::clients::{Choice, Standing};

const ALL: &str = "all";

#[derive(Debug, Clone, clap::Args)]
pub struct ClientArgs {
    /// Fail if this client would lose a tool: claude-code, claude-desktop, codex, chatgpt, gemini-cli, vscode, cursor,
    /// windsurf, langchain, openai-agents, dify, coze, or a profile's .toml file. `all` only warns
    #[arg(long = "client", value_name = "NAME", value_delimiter = ',', help_heading = super::headings::VERDICT)]
    words: Vec<String>,
    #[arg(skip)]
    read: OnceLock<Result<Vec<Choice>, BadInput>>,
}

impl ClientArgs {
    pub fn is_given(&self) -> bool {
        !self.words.is_empty()
    }

    /// The named clients, and with `all` or with none named, every other that is built in.
    pub fn choices(&self) -> Result<&[Choice], BadInput> {
        self.read.get_or_init(|| self.read_profiles()).as_deref().map_err(BadInput::clone)
    }

    fn read_profiles(&self) -> Result<Vec<Choice>, BadInput> {
        let mut choices: Vec<Choice> = Vec::new();
        for word in self.words.iter().filter(|word| *word != ALL) {
            let profile = profile(word)?;
            match choices.iter().find(|other| other.profile.name == profile.name) {
                Some(other) if other.word == *word => {}
                Some(other) => {
                    return Err(BadInput(format!("{} and {word} are both called `{}`", other.word, profile.name)));
                }
                None => choices.push(Choice { profile, standing: Standing::Promised, word: word.clone() }),
            }
        }
        let standing = match self.is_given() {
            false => Standing::Unasked,
            true if self.words.iter().any(|word| word == ALL) => Standing::Asked,
            true => return Ok(choices),
        };
        for name in Profile::names() {
            if choices.iter().all(|named| named.profile.name != name) {
                choices.push(Choice { profile: profile(name)?, standing, word: ALL.to_owned() });
            }
        }
        Ok(choices)
    }
}

/// A built-in profile by its name, or the user's own by its path.
pub fn profile(word: &str) -> Result<Profile, BadInput> {
    if !word.contains(['.', '/', '\\']) {
        return Profile::built_in(word).map_err(BadInput);
    }
    let source = input::read_file(Path::new(word))?;
    Profile::from_toml(&source).map_err(|error| match error {
        ProfileError::Syntax(error) => BadInput::in_toml(&error, &source, word),
        ProfileError::Meaning(problem) => BadInput(format!("{word}: {problem}")),
    })
}
