//! Profiles as large as real servers get. `ORDERS_SCALE` multiplies their size.

use super::prelude::*;
use crate::orders::{Tool, tool};
use crate::settings::Settings;

const TOOLS: usize = 2000;
const PAGES: usize = 20;
const IMAGE_BYTES: usize = 20_000_000;

pub(super) const PROFILES: &[Profile] = &[
    Profile { name: "many-tools", about: "Lists 2,000 more tools", apply: add_many_tools, target: "" },
    Profile { name: "large-image", about: "Has a tool that returns a 20 MB image", apply: add_image_tool, target: "" },
];

fn scaled(size: usize) -> usize {
    let scale = std::env::var("ORDERS_SCALE").ok().and_then(|text| text.parse().ok()).unwrap_or(1.0);
    (size as f64 * scale) as usize
}

fn add_many_tools(settings: &mut Settings) {
    let about = "Counts the stock on one shelf. Use it before promising a delivery date.";
    let counter = |shelf| {
        Tool::new(&format!("count_shelf_{shelf}"), about, |_| Box::pin(async { Ok(tool::text("12")) }))
            .taking(json!({"item": {"type": "string", "description": format!("An item of shelf {shelf}")}}), &[])
            .read_only()
    };
    // The server copies its whole list for each page, so more pages would make its own work quadratic.
    settings.page_size = scaled(TOOLS) / PAGES;
    settings.tools.extend((0..scaled(TOOLS)).map(counter));
}

fn add_image_tool(settings: &mut Settings) {
    let about = "Takes a photograph of the warehouse. Use it to see how full the shelves are.";
    settings.tools.insert(0, Tool::new("photograph", about, |_| Box::pin(async { Ok(image()) })).read_only());
}

fn image() -> Value {
    json!({"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA".repeat(scaled(IMAGE_BYTES) / 4)}]})
}
