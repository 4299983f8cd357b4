//! One module for each command.

mod check;
mod completions;
mod diff;
mod explain;
mod fuzz;
mod init;
mod list;
mod load;
mod matrix;
mod merge;
mod render;
mod replay;
mod serve;
mod worker;

use crate::exit::Outcome;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Certify a server against the specification and its own production promises
    Check(check::Args),
    /// Find the smallest input that breaks a server
    Fuzz(fuzz::Args),
    /// Send a saved fuzz finding again
    Replay(replay::Args),
    /// Measure how much load a server holds, checking every answer
    Load(load::Args),
    /// Make load as a worker of a Locust master
    Worker(worker::Args),
    /// Join the load reports of several machines into one
    Merge(merge::Args),
    /// Show what changed between two reports
    Diff(diff::Args),
    /// Check several targets, and compare them in one table
    Matrix(matrix::Args),
    /// Write a saved report in another format
    Render(render::Args),
    /// Look at a server and write a target file for it
    Init(init::Args),
    /// List every check with its levels
    List(list::Args),
    /// Explain one check: its rule, what is sent, what passes, and the usual fix
    Explain(explain::Args),
    /// Run the reference server
    Serve(serve::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Check(args) => args.run(),
            Self::Fuzz(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Load(args) => args.run(),
            Self::Worker(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Matrix(args) => args.run(),
            Self::Render(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::List(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Completions(args) => args.run(),
        }
    }
}
