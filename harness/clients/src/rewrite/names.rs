//! The name by which a model knows a tool.

use std::collections::HashMap;

use serde::Deserialize;
use sha1::{Digest, Sha1};

use super::replace;
use crate::observed::Observed;
use crate::offered::Offered;

const HASH_BYTES: usize = 6;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Naming {
    /// What goes before the tool's name, with `{server}` for the server's.
    #[serde(default)]
    prefix: String,
    /// The characters that stay besides ASCII letters and digits. Each other one becomes `_`.
    keeps: String,
    /// A character that takes two UTF-16 units becomes two.
    #[serde(default)]
    counts_utf16: bool,
    /// The server's name is set in lower case and cut to this length, and numbered if another's then equals it.
    server_length: Option<usize>,
    longest: Option<usize>,
    #[serde(default)]
    shortens: Shortening,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Shortening {
    #[default]
    End,
    /// Three dots stand for the middle.
    Middle,
    /// A hash stands for the end, and also tells apart names that have become equal.
    Hash,
}

impl Naming {
    pub fn apply(&self, servers: &[Observed], tools: &mut [&mut Offered]) -> Vec<bool> {
        let prefixes = self.prefixes(servers);
        let names: Vec<_> = tools.iter().map(|tool| prefixes[tool.server].clone() + &self.plain(&tool.name)).collect();
        let mut uses: HashMap<&str, usize> = HashMap::new();
        if self.shortens == Shortening::Hash {
            names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
        }
        let rename = |(tool, name): (&mut &mut Offered, &String)| {
            let is_shared = uses.get(name.as_str()).is_some_and(|uses| *uses > 1);
            let short = self.shortened(name, is_shared, &servers[tool.server].name, tool.listed.name());
            replace(&mut tool.name, short.into())
        };
        tools.iter_mut().zip(&names).map(rename).collect()
    }

    fn prefixes(&self, servers: &[Observed]) -> Vec<String> {
        let mut uses: HashMap<String, usize> = HashMap::new();
        let name = |server: &Observed| {
            let Some(length) = self.server_length else { return self.plain(&server.name) };
            let short: String = self.plain(&server.name.to_lowercase()).chars().take(length).collect();
            match *uses.entry(short.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
                1 => short,
                number => format!("{short}{number}"),
            }
        };
        servers.iter().map(name).map(|name| self.prefix.replace("{server}", &name)).collect()
    }

    fn plain(&self, name: &str) -> String {
        let is_kept = |c: char| c.is_ascii_alphanumeric() || self.keeps.contains(c);
        let mut plain = String::with_capacity(name.len());
        for c in name.chars() {
            match c {
                _ if is_kept(c) => plain.push(c),
                _ if self.counts_utf16 && c.len_utf16() == 2 => plain.push_str("__"),
                _ => plain.push('_'),
            }
        }
        plain
    }

    fn shortened(&self, name: &str, is_shared: bool, server: &str, tool: &str) -> String {
        let longest = self.longest.unwrap_or(usize::MAX);
        let start = |length: usize| &name[..name.floor_char_boundary(length)];
        match self.shortens {
            _ if name.len() <= longest && !is_shared => name.to_owned(),
            Shortening::End => start(longest).to_owned(),
            Shortening::Middle => {
                let half = longest.saturating_sub("...".len()) / 2;
                format!("{}...{}", start(half), &name[name.ceil_char_boundary(name.len() - half)..])
            }
            Shortening::Hash => {
                let digest = Sha1::digest([server, server, "", tool, tool].join("\0"));
                let digits: String = digest[..HASH_BYTES].iter().map(|byte| format!("{byte:02x}")).collect();
                format!("{}_{digits}", start(longest.saturating_sub(digits.len() + 1)))
            }
        }
    }
}
