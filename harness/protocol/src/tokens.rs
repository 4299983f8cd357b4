//! What text costs a model. Tokenizers differ, so this is an estimate.

use serde_json::{Value, json};

pub const BYTES_IN_A_TOKEN: usize = 4;

/// What a tool's definition costs in every request to the model.
pub fn of_tool(tool: &Value) -> usize {
    json!([tool["name"], tool["description"], tool["inputSchema"]]).to_string().len() / BYTES_IN_A_TOKEN
}

/// What a tool's result costs: its text, or where it has none its structured content.
pub fn of_result(result: &Value) -> usize {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts = blocks.filter_map(|block| block.get("resource").unwrap_or(block)["text"].as_str());
    let structured = || result.get("structuredContent").map_or(0, |content| content.to_string().len());
    texts.map(str::len).reduce(|a, b| a + b).unwrap_or_else(structured).div_ceil(BYTES_IN_A_TOKEN)
}
