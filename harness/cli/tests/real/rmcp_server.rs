//! A small stdio server on rmcp, the official Rust SDK.

use std::process::ExitCode;
use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};

const LONGEST_DELAY_MS: u64 = 5000;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Repeat {
    text: String,
    #[serde(default)]
    delay_ms: u64,
}

#[derive(Clone)]
struct Notes;

#[tool_router]
impl Notes {
    #[tool(description = "Repeats the text after a delay.")]
    async fn repeat(&self, Parameters(input): Parameters<Repeat>) -> String {
        tokio::time::sleep(Duration::from_millis(input.delay_ms.min(LONGEST_DELAY_MS))).await;
        input.text
    }
}

#[tool_handler]
impl ServerHandler for Notes {}

#[tokio::main(flavor = "current_thread")]
pub async fn serve() -> ExitCode {
    match Notes.serve(rmcp::transport::stdio()).await {
        Ok(service) => service.waiting().await.map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
