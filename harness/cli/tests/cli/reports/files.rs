//! Files as people save them, and bad ones.

use serde_json::json;

use super::{MUST_FAULT, TWO_CHECKS, good_and_bad};
use crate::support::{Folder, MCPGRILL};

fn as_windows_saves_it(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()]
}

#[test]
fn every_kind_of_file_is_read_as_windows_saves_it() {
    let folder = good_and_bad();
    let check = format!("check {TWO_CHECKS}");
    folder.run(&format!("{check} --target bad.toml --json r.json --baseline known.toml --update-baseline")).exits(0);
    let servers = json!({"mcpServers": {"größe": {"command": MCPGRILL, "args": ["serve", "--fault", MUST_FAULT]}}});
    let uses = [
        (folder.read("bad.toml"), format!("{check} --baseline known.toml --target")),
        (format!("{servers:#}"), format!("{check} --baseline known.toml --server größe --client-config")),
        (folder.read("known.toml"), format!("{check} --target bad.toml --baseline")),
        (folder.read("r.json"), "render".to_owned()),
    ];
    for (text, command) in uses {
        for bytes in as_windows_saves_it(&text) {
            folder.write("über 注文", bytes).run(&format!("{command} 'über 注文'")).exits(0).says("1 accepted failure");
        }
    }
}

#[test]
fn a_bad_file_gets_its_line_and_cause() {
    let cases: [(&str, &[u8], &str); 9] = [
        ("check --target", b"name = 'a'\ncomand = ['x']", "f:2: unknown key `comand`; did you mean `command`?"),
        ("check --target", b"\nname = 'caf\xe9'", "f:2: not valid UTF-8"),
        ("check --target", b"\ncommand = 'node server.js'", "f:2: expected a list such as"),
        ("check --demo --baseline", b"\n[[accept]]\nid = 'a/b'", "f:2: missing field `reason`"),
        (
            "check --client-config",
            b"{\"servers\": {\n\"a\": {\"command\": \"C:\\Users\"}}}",
            "f:2: Invalid escape (in a Windows",
        ),
        (
            "check --client-config",
            b"{\"servers\": {\n\"a\": {\"args\": []}}}",
            "f:2: `a`: it needs a `command` or a `url`",
        ),
        ("check --client-config", b"{\"name\": \"a package\"}", "f has no server under `mcpServers`"),
        ("render", b"{\n\"format\": 1,\n<<<<<<< HEAD", "f:3: not a report of mcpgrill"),
        ("render", b"", "f:1: not a report of mcpgrill"),
    ];
    for (command, bytes, message) in cases {
        Folder::new().write("f", bytes).run(&format!("{command} f")).exits(2).says(message);
    }
}
