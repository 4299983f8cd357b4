//! What a result holds: as text for a terminal, and as files.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpgrill_core::BadInput;
use mcpgrill_protocol::scenario::Operation;
use mcpgrill_protocol::text::{clip, printable};
use serde_json::Value;

use super::request::Request;
use crate::console;

/// Each block, with the role of its message if it is a prompt's.
fn blocks<'a>(result: &'a Value, operation: &Operation) -> impl Iterator<Item = (Option<&'a str>, &'a Value)> {
    result[operation.member()].as_array().into_iter().flatten().map(|item| {
        let block = item.get("content").unwrap_or(item);
        (item["role"].as_str(), block.get("resource").unwrap_or(block))
    })
}

/// Structured content shows once, though a text block usually repeats it.
pub fn readable(result: &Value, operation: &Operation) -> String {
    let structured = result.get("structuredContent").filter(|content| !content.is_null());
    let shown = |(role, block): (Option<&str>, &Value)| {
        let text = match (block["text"].as_str(), block["uri"].as_str()) {
            (Some(text), _) if structured.is_some() && serde_json::from_str(text).ok().as_ref() == structured => None,
            (Some(text), _) => Some(text.replace("\r\n", "\n")),
            (None, Some(uri)) if block["type"] == "resource_link" => Some(format!("link: {uri}")),
            _ => None,
        };
        Some(role.map(|role| format!("{role}: ")).unwrap_or_default() + &text?)
    };
    let json = structured.or(result["error"].get("data")).map(|content| format!("{content:#}"));
    let texts = blocks(result, operation).filter_map(shown).chain(json);
    texts.map(|text| printable(text.strip_suffix('\n').unwrap_or(&text)) + "\n").collect()
}

/// Saves each binary block in `folder`, or without one says that it is there.
pub fn binaries(result: &Value, request: &Request, folder: Option<&Path>) -> Result<(), BadInput> {
    for (_, block) in blocks(result, &request.operation) {
        let Some(encoded) = block.get("data").or(block.get("blob")).and_then(Value::as_str) else { continue };
        let kind = clip(block["mimeType"].as_str().unwrap_or("binary content"), 80);
        console::tell(&match (BASE64_STANDARD.decode(encoded), folder) {
            (Err(error), _) => format!("{kind}, which is not base64: {error}"),
            (Ok(bytes), None) => format!("{kind}, {} bytes; --output FOLDER saves it", bytes.len()),
            (Ok(bytes), Some(folder)) => {
                let saved = save(folder, &request.name, &kind, &bytes);
                let path = saved.map_err(|error| BadInput(format!("cannot write in {}: {error}", folder.display())))?;
                format!("wrote {} ({kind}, {} bytes)", path.display(), bytes.len())
            }
        });
    }
    Ok(())
}

/// The server has no say in the folder, and no file is replaced.
fn save(folder: &Path, name: &str, media_type: &str, bytes: &[u8]) -> std::io::Result<PathBuf> {
    let word =
        |text: &str| text.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(40).collect::<String>();
    let subtype = media_type.split(['/', '+', ';']).nth(1).filter(|subtype| *subtype != "octet-stream");
    let (stem, ending) = (word(name.rsplit('/').next().unwrap_or_default()), word(subtype.unwrap_or("bin")));
    std::fs::create_dir_all(folder)?;
    let mut number = 0;
    loop {
        number += 1;
        let path = folder.join(format!("{}-{number}.{ending}", if stem.is_empty() { "content" } else { &stem }));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            file => return file?.write_all(bytes).map(|()| path),
        }
    }
}
