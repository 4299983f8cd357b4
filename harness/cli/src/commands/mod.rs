//! One module for each command.

mod call;
mod check;
mod completions;
mod diff;
mod eval;
mod explain;
mod fuzz;
mod help;
mod init;
mod list;
#[cfg(feature = "load")]
mod load;
mod login;
mod matrix;
#[cfg(feature = "load")]
mod merge;
mod mistakes;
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

pub use mistakes::parse;

use crate::exit::Outcome;

/// Test an MCP server: against the specification, with generated input, for each client, and under load.
#[derive(Debug, clap::Parser)]
#[command(name = "mcpgrill", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start here: what to fix in your server, worst first, each with its fix
    Review(Box<review::Args>),
    /// Run every check, in every revision of the specification that the server speaks
    Check(Box<check::Args>),
    /// Show a server's tools, their cost in tokens, and which ones mcpgrill may call
    Tools(Box<tools::Args>),
    /// Call one tool, read a resource or get a prompt, and show the answer
    Call(Box<call::Args>),
    /// Run your own scenarios: calls, and what they must answer
    Test(Box<test::Args>),
    /// Measure whether a model picks the right tool for your requests
    Eval(Box<eval::Args>),
    /// Pass a real client's calls on to the server, and save them as a scenario
    Record(Box<record::Args>),
    /// Send generated input, and find the smallest that breaks the server
    Fuzz(Box<fuzz::Args>),
    /// Send an input that `fuzz` or `review` saved again, to see whether it is fixed
    Replay(Box<replay::Args>),
    /// Measure throughput and latency, check every answer, and say why it is slow
    #[cfg(feature = "load")]
    Load(Box<load::Args>),
    /// Send load from several machines, as a worker of a Locust master
    #[cfg(feature = "load")]
    Worker(Box<worker::Args>),
    /// Join the load reports of several machines into one
    #[cfg(feature = "load")]
    Merge(Box<merge::Args>),
    /// Show what changed from an old JSON report to a new one, and fail on a regression
    Diff(Box<diff::Args>),
    /// Check several servers, and compare them in one table
    Matrix(Box<matrix::Args>),
    /// Turn a JSON report into HTML, Markdown, JUnit or SARIF
    Render(Box<render::Args>),
    /// Write a target file, mcpgrill.toml, that names your server and holds its settings
    Init(Box<init::Args>),
    /// Sign in to a server with OAuth, and store the tokens for the other commands
    Login(Box<login::Args>),
    /// List every check with its levels
    List(Box<list::Args>),
    /// Explain one check: its rule, what is sent, what passes, and the usual fix
    Explain(Box<explain::Args>),
    /// Print the JSON Schema of a target, scenario or evaluation file, for an editor
    Schema(Box<schema::Args>),
    /// Run the built-in reference server, which is correct unless you give it a fault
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
            Self::Eval(args) => args.run(),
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
