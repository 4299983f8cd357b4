//! One module for each command.

mod call;
mod check;
mod completions;
mod diff;
mod explain;
mod fuzz;
mod init;
mod list;
#[cfg(feature = "load")]
mod load;
mod login;
mod matrix;
#[cfg(feature = "load")]
mod merge;
mod record;
mod render;
mod replay;
mod review;
mod sandbox_init;
mod schema;
mod serve;
mod stock;
mod test;
mod tools;
#[cfg(feature = "load")]
mod worker;

use crate::exit::Outcome;

const AFTER_HELP: &str = "\
Examples:
  mcpgrill review --demo
  mcpgrill review -- node server.js
  mcpgrill load --url http://127.0.0.1:8000/mcp --rate 500

Exit codes:
  0    Nothing failed at a gating level
  1    Something did, or a diff shows a regression
  2    Wrong usage or a bad file
  3    Could not test
  130  Interrupted";

/// Conformance, fuzzing and load harness for MCP servers.
#[derive(Debug, clap::Parser)]
#[command(name = "mcpgrill", version, max_term_width = 110, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find what a server's author should fix, with the fix. Start here
    Review(Box<review::Args>),
    /// Certify a server against the specification and its own production promises
    Check(Box<check::Args>),
    /// Show what a server offers, what its tools cost a model, and which mcpgrill may call
    Tools(Box<tools::Args>),
    /// Call one tool, read a resource or get a prompt, and show the answer
    Call(Box<call::Args>),
    /// Run your own scenarios: calls, and what they must answer
    Test(Box<test::Args>),
    /// Stand between a real client and the server, and write a scenario and a report of their traffic
    Record(Box<record::Args>),
    /// Find the smallest input that breaks a server
    Fuzz(Box<fuzz::Args>),
    /// Send a saved fuzz finding again
    Replay(Box<replay::Args>),
    /// Measure how much load a server holds, checking every answer
    #[cfg(feature = "load")]
    Load(Box<load::Args>),
    /// Make load as a worker of a Locust master
    #[cfg(feature = "load")]
    Worker(Box<worker::Args>),
    /// Join the load reports of several machines into one
    #[cfg(feature = "load")]
    Merge(Box<merge::Args>),
    /// Show what changed between two reports
    Diff(Box<diff::Args>),
    /// Check several targets, and compare them in one table
    Matrix(Box<matrix::Args>),
    /// Write a saved report in another format
    Render(Box<render::Args>),
    /// Look at a server and write a target file for it
    Init(Box<init::Args>),
    /// Sign in to a server as a client does, checking each step, and store the tokens
    Login(Box<login::Args>),
    /// List every check with its levels
    List(Box<list::Args>),
    /// Explain one check: its rule, what is sent, what passes, and the usual fix
    Explain(Box<explain::Args>),
    /// Print the JSON Schema of a target file or a scenario file, for an editor
    Schema(Box<schema::Args>),
    /// Run the reference server
    Serve(Box<serve::Args>),
    /// Print a shell's completion script
    Completions(Box<completions::Args>),
    #[command(name = mcpgrill_core::sandbox::INIT_COMMAND, hide = true)]
    SandboxInit,
    /// Describe an SDK's stock server, for the table of their failures
    #[command(subcommand, hide = true)]
    Stock(stock::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Review(args) => args.run(),
            Self::Check(args) => args.run(),
            Self::Tools(args) => args.run(),
            Self::Call(args) => args.run(),
            Self::Test(args) => args.run(),
            Self::Record(args) => args.run(),
            Self::Fuzz(args) => args.run(),
            Self::Replay(args) => args.run(),
            #[cfg(feature = "load")]
            Self::Load(args) => args.run(),
            #[cfg(feature = "load")]
            Self::Worker(args) => args.run(),
            #[cfg(feature = "load")]
            Self::Merge(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Matrix(args) => args.run(),
            Self::Render(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::Login(args) => args.run(),
            Self::List(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Schema(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::SandboxInit => sandbox_init::run(),
            Self::Stock(args) => args.run(),
        }
    }
}
