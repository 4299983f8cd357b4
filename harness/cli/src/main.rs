//! The `mcpgrill` command.

// musl's own allocator has one lock for all threads, on which those of `load` would wait.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mcpgrill::command_line()
}
