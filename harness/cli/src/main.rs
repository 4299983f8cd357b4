//! The `mcpgrill` command.

fn main() -> std::process::ExitCode {
    mcpgrill::command_line()
}
