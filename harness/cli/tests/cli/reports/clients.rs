//! `--client-config`.

use serde_json::{Value, json};

use super::{MUST_FAULT, ONE_CHECK, TWO_CHECKS};
use crate::support::{Folder, MCPGRILL, Running, statuses};

/// What `init` makes of a configuration's server.
fn understood(folder: &Folder, flags: &str) -> Value {
    let output = folder.command(&format!("init -o - {flags}")).env("MODE", "serve").env("THE_LEVEL", "3").output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    toml::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_file_of_vs_code_is_read_with_its_comments_and_variables() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path(".vscode")).unwrap();
    let file = r#"// Shared by the team.
    {
        "inputs": [{"id": "the-level", "type": "promptString"}, {"id": "zone", "default": "eu"}],
        "servers": {
            "orders": {
                "type": "stdio", "command": PROGRAM, /* see the wiki */ "args": ["${env:MODE}",],
                "envFile": "${workspaceFolder}${/}.env",
                "env": {"A": "${input:the-level}", "B": "${input:zone}", "C": "${UNSET:-low}", "D": 8, "E": null},
            },
            "other": {"command": "${env:UNSET}"},
        },
    }"#;
    folder.write(".vscode/mcp.json", file.replace("PROGRAM", &json!(MCPGRILL).to_string()));
    folder.write(".env", "# F=no\r\nexport F=\"a # b\"\r\nD=1\r\nG=c # d\r\n");
    let target = understood(&folder, "--client-config .vscode/mcp.json --server orders");
    assert_eq!(target["command"], json!([MCPGRILL, "serve"]));
    assert_eq!(target["env"], json!({"A": "3", "B": "eu", "C": "low", "D": "8", "F": "a # b", "G": "c"}));
    assert_eq!(target.get("cwd"), None);
    let ran = folder.run("check --client-config .vscode/mcp.json --server other");
    ran.exits(2).says("mcp.json:10: the environment variable UNSET is not set");
}

#[test]
fn each_client_s_layout_is_found() {
    let folder = Folder::new();
    let servers = json!({"orders": {"command": MCPGRILL, "args": ["${MODE}"]}});
    let here = folder.path("").canonicalize().unwrap().display().to_string().replace(r"\\?\", "");
    let layouts = [
        json!({"mcpServers": servers, "globalShortcut": ""}),
        json!({"editor.tabSize": 4, "mcp": {"servers": servers}}),
        json!({"projects": {here: {"mcpServers": servers}, "/elsewhere": {"mcpServers": {"no": {"command": "no"}}}}}),
        json!({"mcpServers": {"orders": {"command": shlex::try_join([MCPGRILL, "serve"]).unwrap()}}}),
    ];
    for layout in layouts {
        folder.write("mcp.json", layout.to_string());
        assert_eq!(understood(&folder, "--client-config mcp.json")["command"], json!([MCPGRILL, "serve"]), "{layout}");
    }
}

#[test]
fn without_a_name_every_server_is_checked() {
    let (folder, running) = (Folder::new(), Running::start(&[]));
    let servers = json!({
        "bad": {"command": MCPGRILL, "args": ["serve", "--fault", MUST_FAULT]},
        "off": {"command": "no-such-server", "disabled": true},
        "web": {"type": "http", "url": running.url, "headers": {"X-Api-Key": "hunter2"}},
    });
    folder.write("mcp.json", json!({"mcpServers": servers}).to_string());
    let ran = folder.run(&format!("check --client-config mcp.json {TWO_CHECKS} --json -")).exits(1);
    assert_eq!(statuses(&ran.json(), MUST_FAULT), ["fail", "pass"]);
    ran.says("--client-config mcp.json --server bad").says("1 of 2 targets passed");
    folder.run(&format!("check --client-config mcp.json --server web {ONE_CHECK}")).exits(0).says("web (orders");
    folder.run("check --client-config mcp.json --server wb").exits(2).says("it has bad, off, web");
    let ran = folder.run("check --client-config mcp.json --revision 2025-06-18 --only 'lint/*' --json -");
    assert!(statuses(&ran.json(), "lint/names-distinct-across-servers").contains(&"fail"));
    folder.run("init --client-config mcp.json").exits(2).says("choose with --server among bad, web");
}
