//! A newcomer's mistakes get an error that says what to do.

use std::net::TcpListener;

use crate::support::{Folder, run};

#[test]
fn a_wrong_command_line_says_what_is_right() {
    let folder = Folder::new();
    folder.write("mcp.json", "{}");
    for (line, advice) in [
        ("review", "-- node server.js"),
        ("review node server.js", "mcpgrill review -- node server.js"),
        ("check http://127.0.0.1/mcp", "mcpgrill check --url URL"),
        ("check orders.toml", "mcpgrill check --target FILE"),
        ("--demo", "name a command first"),
        ("check --target mcp.json", "--client-config"),
        ("check --demo --baseline known.toml", "--update-baseline writes it"),
        ("check --demo --fail-on must,error", "must, robustness, policy, should, advice"),
        ("fuzz --demo --cases 0", "not a whole number above 0"),
        ("load --demo --rate 10/s", "not a plain number"),
    ] {
        folder.run(line).exits(2).says(advice);
    }
}

#[test]
fn a_server_that_is_not_there_says_what_to_look_at() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    run(&format!("tools --url http://{closed}/mcp")).exits(3).says("is the server running");
    run("tools -- MCPGRILL --version").exits(3).says("a stdio server must keep running");
    run("review -- MCPGRILL serve --html r.html").exits(3).says("--html stands after `--`");
}
