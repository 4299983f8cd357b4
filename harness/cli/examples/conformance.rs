//! A server's conformance as ordinary tests. In your own crate this is `tests/conformance.rs`, with `harness = false`.

use mcpgrill::{Suite, json};

fn main() -> std::process::ExitCode {
    Suite::command([env!("CARGO_BIN_EXE_mcpgrill"), "serve"])
        .revision("2025-11-25")
        .check("orders/unknown-order-is-a-tool-error", async |client| {
            let result = client.call_tool("get_order", json!({"id": "ORD-99999999"})).await?;
            assert_eq!(result["isError"], true);
            Ok(())
        })
        .run()
}
