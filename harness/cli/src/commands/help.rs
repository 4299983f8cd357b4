//! The help: the commands by the user's job, their examples, and the order of their flags.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};

use super::Cli;
use crate::args::{DEFAULT_FILE, WAYS, headings};

/// A command's name and its examples, each the words after that name. The list of commands shows the first.
type Examples = (&'static str, &'static [&'static str]);

const JOBS: &[(&str, &[Examples])] = &[
    (
        "Find what is wrong with a server",
        &[
            ("review", &["-- node server.js", "--url http://127.0.0.1:8000/mcp --html review.html", "--demo"]),
            (
                "check",
                &[
                    "--html report.html -- node server.js",
                    "--only 'tools/*' --revision 2025-06-18 --url http://127.0.0.1:8000/mcp",
                    "--baseline known.toml --update-baseline -- node server.js",
                ],
            ),
            ("fuzz", &["--allow-tool 'create_*' -- node server.js", "--duration 5m --sandbox -- node server.js"]),
            ("replay", &[".mcpgrill/findings/FINDING.json -- node server.js"]),
        ],
    ),
    (
        "Try its tools, and write tests of your own",
        &[
            ("tools", &["-- node server.js", "--client codex -- node server.js"]),
            (
                "call",
                &[
                    "get_order id=ORD-00000001 --demo",
                    "get_order id=ORD-00000001 --save mcpgrill/orders.toml -- node server.js",
                    "--resource orders://notice --demo",
                ],
            ),
            ("test", &["mcpgrill/orders.toml -- node server.js", "--junit report.xml"]),
            (
                "record",
                &[
                    "-o mcpgrill/recorded.toml -- node server.js",
                    "-o mcpgrill/recorded.toml --listen 3001 --url http://127.0.0.1:8000/mcp",
                ],
            ),
            (
                "eval",
                &["cases.toml --model MODEL -- node server.js", "cases.toml --draft --model MODEL -- node server.js"],
            ),
        ],
    ),
    (
        "Measure it under load",
        &[
            (
                "load",
                &[
                    "--rate 500 --threshold 'p99<50ms' --url http://127.0.0.1:8000/mcp",
                    "--sweep 10,100,1000 --html load.html --url http://127.0.0.1:8000/mcp",
                    "--scenario mcpgrill/orders.toml --sessions 50 --duration 1m --url http://127.0.0.1:8000/mcp",
                ],
            ),
            ("worker", &["--master 127.0.0.1:5557 --url http://127.0.0.1:8000/mcp"]),
            ("merge", &["a.json b.json --html load.html"]),
        ],
    ),
    (
        "Compare releases, and share results",
        &[
            ("diff", &["old.json new.json", "old.json new.json --markdown diff.md"]),
            ("matrix", &["stdio.toml http.toml", "a.json b.json --html matrix.html"]),
            ("render", &["report.json --html report.html"]),
        ],
    ),
    (
        "Set up",
        &[
            ("init", &["-- node server.js", "-o staging.toml --url https://staging.example.com/mcp"]),
            ("login", &["--url https://staging.example.com/mcp", "--forget --url https://staging.example.com/mcp"]),
            ("schema", &["target -o mcpgrill.schema.json"]),
            ("completions", &["bash"]),
        ],
    ),
    (
        "Learn about the checks",
        &[
            ("list", &["'tools/*'", "--json checks.json"]),
            ("explain", &["session/ended-404"]),
            ("serve", &["--port 8000", "--port 8000 --fault session/ended-404"]),
        ],
    ),
];

const EXIT_CODES: &str = "  0    Nothing failed the run; there may be warnings
  1    A check failed the run, or a diff shows a regression
  2    A wrong flag, or a bad file
  3    The server could not be tested
  130  Interrupted";

/// The command line as clap knows it, with this help.
pub fn command() -> Command {
    let mut cli = Cli::command();
    let (heading, literal) = (*cli.get_styles().get_header(), *cli.get_styles().get_literal());
    let mut list = String::new();
    for (job, commands) in JOBS {
        // A build may lack some commands.
        let present: Vec<_> = commands.iter().filter(|(name, _)| cli.find_subcommand(name).is_some()).collect();
        list.extend(present.first().map(|_| format!("{heading}{job}:{heading:#}\n")));
        for (name, examples) in &present {
            let about = cli.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            let _ = writeln!(list, "  {literal}{name:12}{literal:#} {about}\n{:17}mcpgrill {name} {}", "", examples[0]);
            let examples: String = examples.iter().map(|words| format!("  mcpgrill {name} {words}\n")).collect();
            let template = frame(&format!("{heading}Examples:{heading:#}\n{examples}\n{{all-args}}{{after-help}}"));
            cli = cli.mut_subcommand(name, |command| common_flags_first(command).help_template(template));
        }
        list.extend(present.first().map(|_| '\n'));
    }
    cli.help_template(frame(&format!(
        "{list}{heading}Name the server in {DEFAULT_FILE}, or with:{heading:#}\n{WAYS}\n\n\
         {heading}Exit codes:{heading:#}\n{EXIT_CODES}\n\n\
         `mcpgrill COMMAND --help` shows a command's flags, and `mcpgrill --version` the version.\n"
    )))
}

/// Unlike the texts that clap fills in, a template is not wrapped, so an example can be copied whole.
fn frame(body: &str) -> String {
    format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{body}")
}

/// clap shows headings in the order of their first flags, and moves a flag that is changed to the end.
fn common_flags_first(command: Command) -> Command {
    let rank = |arg: &Arg| match arg.get_help_heading()? {
        headings::SERVER => Some(0),
        heading => Some(headings::SHARED.iter().position(|it| *it == heading).map_or(1, |index| index + 2)),
    };
    let mut ranked: Vec<_> =
        command.get_arguments().filter_map(|arg| Some((rank(arg)?, arg.get_id().clone()))).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().fold(command, |command, (_, id)| command.mut_arg(id, |arg| arg))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The commands of the examples in `help`, each of which must parse.
    fn parsed_examples(help: &str) -> Vec<String> {
        let examples = help.lines().filter(|line| line.starts_with(' ') && line.trim().starts_with("mcpgrill "));
        let parse = |line: &str| command().try_get_matches_from(shlex::split(line).unwrap());
        let parsed = examples.map(|line| parse(line).unwrap_or_else(|error| panic!("{line}\n{error}")));
        parsed.map(|matches| matches.subcommand_name().unwrap().to_owned()).collect()
    }

    fn help(words: &str) -> String {
        command().try_get_matches_from(words.split(' ')).unwrap_err().to_string()
    }

    #[test]
    fn every_command_has_examples_and_every_example_parses() {
        command().debug_assert();
        let (cli, mut listed) = (command(), parsed_examples(&help("mcpgrill --help")));
        let mut all: Vec<_> = cli.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name).collect();
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, all);
        for name in all {
            let own = parsed_examples(&help(&format!("mcpgrill {name} --help")));
            assert!(!own.is_empty() && own.iter().all(|it| it == name), "{name}: {own:?}");
        }
    }

    #[test]
    fn common_flags_come_before_rare_ones() {
        let help = help("mcpgrill check --help");
        let flags = ["[COMMAND]...", "--url <", "--only <", "--allow-tool <", "--html <", "--cacert <", "--otlp ["];
        assert!(flags.map(|flag| help.find(flag).expect(flag)).is_sorted(), "{help}");
    }
}
