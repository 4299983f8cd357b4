//! `record`, with mcpgrill's own commands as the client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{assert_fits_the_schema, scenario};
use crate::support::{Folder, Running};

const ORDERING: &str = "\
tool = 'create_order'
arguments = { item = 'cup', quantity = 2 }
capture = { it = '$.id' }

resource = 'orders://order/{it}'

tool = 'estimate_delivery'
arguments = { id = '{it}' }
answer = { elicitation = { country = 'home' } }

tool = 'get_order'
arguments = { id = 7 }
error = true";

#[cfg(unix)]
#[test]
fn on_stdio_every_byte_passes_unchanged_and_nothing_else_is_printed() {
    let folder = Folder::new();
    let bytes = [b"{ \"not\" : \"rpc\" }\r\n\xff\n".as_slice(), &[b'a'; 1 << 21], b"\nno line feed"].concat();
    folder.write("in", &bytes);
    let mut record = folder.command("record -o r.toml --max-message-mib 1 -- cat");
    let output = record.stdin(std::fs::File::open(folder.path("in")).unwrap()).output().unwrap();
    assert!(output.stdout == bytes && output.status.code() == Some(3) && !folder.path("r.toml").exists());
    assert!(String::from_utf8_lossy(&output.stderr).contains("passed on but not recorded"));
}

#[test]
fn a_recording_on_stdio_adds_to_its_file_and_writes_again_only_where_allowed() {
    let folder = Folder::new();
    folder.write("s.toml", scenario("A", ORDERING)).write("r.toml", "# Mine");
    for revision in ["2025-06-18", "2026-07-28"] {
        folder
            .run(&format!("test s.toml --revision {revision} -- MCPGRILL record -o r.toml -- MCPGRILL serve"))
            .exits(0);
    }
    let recorded = folder.read("r.toml");
    assert!(recorded.starts_with("# Mine\n") && recorded.contains("name = \"Recorded (2)\""), "{recorded}");
    assert_eq!(recorded.matches("resource = \"orders://order/{id}\"").count(), 2, "{recorded}");
    folder.run("test r.toml -- MCPGRILL serve").exits(3).says("pass --allow-tool create_order");
    folder.run("test r.toml --allow-tool create_order -- MCPGRILL serve").exits(0);
}

#[test]
#[cfg(unix)]
fn a_recording_over_http_passes_on_a_server_whose_ids_differ_and_its_report_counts_the_traffic() {
    let (folder, server) = (Folder::new(), Running::start(&[]));
    folder.write("s.toml", scenario("A", ORDERING));
    folder.run(&format!("test s.toml --url {}", server.url)).exits(0);
    let mut record = folder.command(&format!("record -o r.toml --json r.json --url {}", server.url));
    let mut recorder = record.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(recorder.stderr.take().unwrap()).lines();
    let url = lines.next().unwrap().unwrap().replace("recording at ", "");

    let mut ran = Vec::new();
    for (revision, path) in [("2025-06-18", "/mcp"), ("2026-07-28", "/mcp"), ("2025-06-18", "/sse")] {
        let url = url.replace("/mcp", path);
        ran.push(folder.run(&format!("test s.toml --revision {revision} --url {url}")));
    }
    let (mut rebound, mut refusal) = (TcpStream::connect(&url[7..url.len() - 4]).unwrap(), [0; 12]);
    rebound
        .write_all(b"GET /mcp HTTP/1.1\r\nhost: rebound.invalid\r\n\r\n")
        .and(rebound.read_exact(&mut refusal))
        .unwrap();
    Command::new("kill").args(["-INT", &recorder.id().to_string()]).status().unwrap();
    let exit = recorder.wait().unwrap().code();

    assert!(url.starts_with("http://127.0.0.1:") && &refusal == b"HTTP/1.1 403");
    ran.into_iter().for_each(|ran| drop(ran.exits(0)));
    let report: Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    let failures = Vec::from_iter(report["results"].as_array().unwrap().iter().filter(|it| it["status"] == "fail"));
    assert!(exit == Some(0) && failures.is_empty(), "{failures:#?}");
    assert_fits_the_schema(&report);
    let (traffic, tools) = (&report["traffic"], &report["traffic"]["tools"]);
    // `test` first asks which transport a URL speaks, which the POST to /sse is refused for, and then what it lists.
    assert_eq!(traffic["revisions"], json!({"2025-06-18": 4, "2025-11-25": 2, "2026-07-28": 2}));
    assert_eq!([&traffic["handshakes"], &traffic["handshakes_succeeded"], &traffic["errors"]["HTTP 405"]], [9, 8, 1]);
    let counts = |tool: &str| json!(["calls", "failed", "invalid_arguments"].map(|key| &tools[tool][key]));
    assert_eq!([counts("estimate_delivery"), counts("get_order")], [json!([3, 0, 0]), json!([3, 3, 3])]);
    assert!(!folder.read("r.toml").contains("ORD-"));
    folder.run("test r.toml --allow-tool create_order -- MCPGRILL serve").exits(0);
}

#[test]
#[cfg(unix)]
fn the_launches_of_one_client_make_one_scenario() {
    let folder = Folder::new();
    let second = "tool = 'get_order'\narguments = { id = 'ORD-00000001' }";
    folder.write("s.toml", scenario("A", "tool = 'list_orders'") + &scenario("B", second));
    folder.run("test s.toml -- MCPGRILL record -o r.toml -- MCPGRILL serve").exits(0);
    let recorded = folder.read("r.toml");
    assert!(recorded.matches("[[scenario]]").count() == 1 && recorded.contains("{ id = \"{id}\" }"), "{recorded}");
    folder.run("test r.toml -- MCPGRILL serve").exits(0);
}
