//! Clients' configurations as people really have them.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{ONE_CHECK, hides, run, run_with};
use crate::mock::{Shop, done};
use crate::support::{Folder, MCPGRILL, statuses};

/// A server that first writes its arguments and its PATH to `seen`.
fn telling(arguments: &[&str]) -> Value {
    let script = format!("printf '%s|' \"$@\" \"$(/usr/bin/printenv PATH)\" > seen; exec '{MCPGRILL}' serve");
    json!({"command": "/bin/sh", "args": ([&["-c", &script, "sh"][..], arguments].concat())})
}

#[test]
fn a_bad_entry_is_named_and_stops_no_other() {
    let folder = Folder::new();
    let servers = json!({
        "good": {"command": MCPGRILL, "args": ["serve"]},
        "mistyped": {"command": "true", "args": 7},
        "nowhere": {"url": "shop"},
        "unset": {"command": "${GRILL_UNSET}"},
        "off": {"args": []},
    });
    folder.write("mcp.json", json!({"mcpServers": servers, "disabledMcpServers": ["off"]}).to_string());
    let matrix =
        run(&folder, &format!("{ONE_CHECK} --client-config mcp.json --json -")).exits(3).says("GRILL_UNSET").json();
    assert_eq!(statuses(&matrix, "ping/empty-result"), ["pass"]);
    assert_eq!(Vec::from_iter(matrix["untested"].as_object().unwrap().keys()), ["mistyped", "nowhere", "unset"]);
    run(&folder, &format!("{ONE_CHECK} --client-config mcp.json --server off"))
        .exits(2)
        .says("`off`: it needs a `command`");
}

#[test]
fn variables_paths_and_the_home_folder_are_filled_in_as_each_client_does() {
    let folder = Folder::new();
    let home = folder.path("data").display().to_string();
    let cases = [
        ("mcp.json", "mcpServers", "/new:$PATH", "$WORD|/new:/old|"),
        ("mcp.json", "mcpServers", "/new", "$WORD|/new|"),
        ("mcp.json", "servers", "/new", "$WORD|/old:/new|"),
        ("settings.json", "mcpServers", "/new:${PATH}", "set|/new:/old|"),
    ];
    for (file, key, path, expected) in cases {
        let mut entry = telling(&["${OWN}", "~/data", "~/absent", "pa$word", "$WORD"]);
        (entry["env"], entry["cwd"]) = (json!({"OWN": "own", "PATH": path}), json!("~"));
        folder.write("data", "").write(file, json!({key: {"shop": entry}}).to_string());
        run_with(&folder, &format!("{ONE_CHECK} --client-config {file}"), &[("PATH", "/old"), ("WORD", "set")])
            .exits(0);
        assert_eq!(folder.read("seen"), format!("own|{home}|~/absent|pa$word|{expected}"));
    }
}

#[test]
fn the_files_of_codex_and_gemini_cli_give_their_headers() {
    let codex = "model = 'any'\n[projects.'/work']\ntrust_level = 'trusted'\n[mcp_servers.off]\nenabled = false\n\
        [mcp_servers.shop]\nurl = 'URL'\nbearer_token_env_var = 'SHOP'\nhttp_headers = { X-A = '${a}' }\n\
        env_http_headers = { X-B = 'GRILL_UNSET' }";
    let gemini = r#"{"mcp": {"excluded": ["off"]}, "mcpServers": {"off": {},
        "shop": {"httpUrl": "URL", "headers": {"Authorization": "Bearer $SHOP", "X-A": "${A:-$}{a}"}}}}"#;
    for (name, file) in [("config.toml", codex), ("any.json", gemini)] {
        let (folder, shop) = (Folder::new(), Shop::start(Vec::new(), done));
        folder.write(name, file.replace("URL", &shop.url()));
        run_with(&folder, &format!("{ONE_CHECK} --client-config {name}"), &[("SHOP", "made-up")]).exits(0);
        let headers = &shop.requests()[0].headers;
        assert!(
            headers["authorization"] == "Bearer made-up" && headers["x-a"] == "${a}" && !headers.contains_key("x-b")
        );
    }
}

#[test]
fn a_secret_that_others_can_read_earns_advice() {
    let folder = Folder::new();
    for (value, mode, is_advised) in
        [("made-up-token", 0o644, true), ("made-up-token", 0o600, false), ("${SHOP}", 0o644, false)]
    {
        let entry = json!({"command": MCPGRILL, "args": ["serve"], "env": {"SHOP_TOKEN": value, "MODE": "read-only"}});
        folder.write("mcp.json", json!({"mcpServers": {"shop": entry}}).to_string());
        set_permissions(folder.path("mcp.json"), Permissions::from_mode(mode)).unwrap();
        let ran = run_with(&folder, &format!("{ONE_CHECK} --client-config mcp.json"), &[("SHOP", "made-up-token")]);
        assert_eq!(hides(ran.exits(0), "made-up-token").stderr.contains("chmod 600 mcp.json"), is_advised);
    }
}
