//! Parsing the command line, with a tip for the mistakes that newcomers make in naming a server.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, Command, FromArgMatches};

use super::{Cli, help};
use crate::console;

/// Flags that are far likelier mcpgrill's than a server's.
const OWN_FLAGS: [&str; 9] = [
    "--html",
    "--junit",
    "--sarif",
    "--allow-tool",
    "--deny-tool",
    "--fail-on",
    "--baseline",
    "--accept-sdk",
    "--threshold",
];

/// It ends the process on an error, or once it has shown the help.
pub fn parse() -> Cli {
    let (mut command, words) = (help::command(), Vec::from_iter(std::env::args_os()));
    let matches = command.try_get_matches_from_mut(&words).unwrap_or_else(|mut error| {
        if let Some(tip) = tip(&command, &words, &error) {
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    });
    if let Some(flag) = misplaced_flag(&matches) {
        console::tell(&format!("note: {flag} stands after `--`, so the server gets it; mcpgrill's flags go before"));
    }
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn tip(cli: &Command, words: &[OsString], error: &clap::Error) -> Option<String> {
    let stray = error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)?.to_string();
    let Some(command) = cli.find_subcommand(words.get(1)?) else {
        return Some("name a command first, as in `mcpgrill review --demo`".to_owned());
    };
    let name = command.get_name();
    command.get_arguments().find(|arg| arg.get_id() == "url" && !stray.starts_with('-'))?;
    Some(if stray.contains("://") {
        format!("a server's URL goes after --url: mcpgrill {name} --url URL")
    } else if stray.ends_with(".toml") {
        format!("a target file goes after --target: mcpgrill {name} --target FILE")
    } else {
        format!("the command that starts the server goes last, after `--`: mcpgrill {name} -- node server.js")
    })
}

fn misplaced_flag(matches: &ArgMatches) -> Option<&String> {
    let mut server = matches.subcommand()?.1.try_get_many::<String>("command").ok()??;
    server.find(|word| OWN_FLAGS.contains(&word.as_str()))
}
