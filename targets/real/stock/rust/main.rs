//! The least server on rmcp. Usage: stdio|http PORT [unguarded]

use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{InitializeResult, ServerCapabilities};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    text: String,
}

#[derive(Clone)]
struct Stock(ToolRouter<Self>);

#[tool_router]
impl Stock {
    #[tool(description = "Returns the text.")]
    async fn echo(&self, Parameters(input): Parameters<Input>) -> String {
        input.text
    }
}

#[tool_handler(router = self.0)]
impl ServerHandler for Stock {
    fn get_info(&self) -> InitializeResult {
        let mut info = InitializeResult::default();
        info.capabilities = ServerCapabilities::builder().enable_tools().build();
        info
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (words, stock) = (Vec::from_iter(std::env::args()), Stock(Stock::tool_router()));
    if words[1] == "stdio" {
        stock.serve(rmcp::transport::stdio()).await?.waiting().await?;
        return Ok(());
    }
    let (address, config) = (format!("127.0.0.1:{}", words[2]), StreamableHttpServerConfig::default());
    let config = match words.iter().any(|word| word == "unguarded") {
        true => config,
        false => config.with_allowed_origins([format!("http://{address}")]),
    };
    let service = StreamableHttpService::new(move || Ok(stock.clone()), Arc::new(LocalSessionManager::default()), config);
    let listener = tokio::net::TcpListener::bind(address).await?;
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}
