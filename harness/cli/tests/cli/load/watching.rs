//! `--csv`, `--metrics` and the HTML page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use super::mock::{Scripted, text};
use super::number;
use crate::support::Folder;

#[test]
fn the_csv_has_each_measured_call_and_the_page_has_tables() {
    let folder = Folder::new();
    folder.write("t.toml", "load.mix = [{ list = 'tools' }, { list = 'prompts', name = 'a,b' }]");
    let flags = "--rate 40 --warm-up 300ms --duration 2s --csv s.csv --html p.html --json -";
    let report = folder.run(&format!("load --target t.toml {flags} -- MCPGRILL serve")).exits(0).json();
    let csv = folder.read("s.csv").replace("\"a,b\"", "ab");
    let rows: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert!(rows.len() == 5 && rows.iter().all(|row| row.len() == rows[0].len()), "{csv}");
    assert_eq!(rows[1..].iter().map(|row| row[4].parse::<u64>().unwrap()).sum::<u64>(), number(&report, "/calls"));
    let page = folder.read("p.html");
    assert!(
        page.contains("Open sessions") && page.contains(">tools/list</td>") && !page.contains("<pre class=\"panel\"")
    );
    folder.run("load --demo --csv missing/s.csv").exits(2).says("cannot write missing/s.csv");
}

#[test]
fn metrics_are_served_while_the_run_goes_on() {
    let (server, folder) = (Scripted::start(|call| text(call, "hi")), Folder::new());
    let mut command =
        folder.command(&format!("{} --rate 20 --duration 2s --metrics 127.0.0.1:0 --json -", server.aim()));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    let address = line.split('/').nth(2).unwrap();
    let value =
        |page: &str, name: &str| page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok());
    let (calls, page) = loop {
        let (mut scrape, mut page) = (TcpStream::connect(address).unwrap(), String::new());
        scrape.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
        scrape.read_to_string(&mut page).unwrap();
        match value(&page, r#"mcpgrill_calls_total{operation="echo"}"#) {
            Some(calls) => break (calls, page),
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    };
    assert_eq!(value(&page, r#"mcpgrill_call_duration_seconds_bucket{operation="echo",le="10"}"#), Some(calls));
    let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert!((1..=number(&report, "/calls")).contains(&calls));
}
