//! The manual's commands run, with the reference server in the place of the reader's own, and its links lead somewhere.

use std::net::TcpListener;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::eval::model::{Model, Turn};
use crate::support::{Folder, MCPGRILL, Running};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = ["docs", "docs/how-to"].into_iter().flat_map(|folder| std::fs::read_dir(root.join(folder)).unwrap());
    let docs = folders.map(|entry| entry.unwrap().path());
    let paths = docs.chain([root.join("README.md")]).filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// What follows `mcpgrill` in each line of the page's shell blocks.
fn commands(page: &str) -> Vec<String> {
    let page = page.replace("\\\n", "");
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0));
    let lines = blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("mcpgrill "));
    lines.filter_map(|line| line.split(" > ").next()).map(str::to_owned).collect()
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.contains("://")) {
            assert!(path.parent().unwrap().join(link).exists(), "{}: {link}", path.display());
        }
    }
}

#[test]
#[ignore = "takes a minute or two"]
fn every_command_runs() {
    let pages = pages();
    assert!(pages.iter().flat_map(|(_, page)| commands(page)).count() > 20);
    std::thread::scope(|scope| pages.iter().for_each(|(_, page)| drop(scope.spawn(|| follow(&commands(page))))));
}

fn follow(commands: &[String]) {
    let (folder, server, silent) = (Folder::new(), Running::start(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let silent = silent.local_addr().unwrap();
    let model = Model::choosing(|_| Turn::Says(r#"{"ask": "What is new?", "tool": "list_orders"}"#.to_owned()));
    let stand_ins = [
        ("http://127.0.0.1:8080/v1", model.base_url()),
        ("-- mcpgrill ", "-- MCPGRILL ".to_owned()),
        ("node server.js", "MCPGRILL serve".to_owned()),
        ("https://staging.example.com/mcp", server.url.clone()),
        ("http://127.0.0.1:3000/mcp", server.url.clone()),
        ("127.0.0.1:4318", silent.to_string()),
        ("127.0.0.1:5557", format!("{silent} --master-wait 0s")),
        ("--duration 1m", "--duration 1s".to_owned()),
    ];
    std::fs::create_dir(folder.path(".vscode")).unwrap();
    let client = json!({"servers": {"orders": {"command": MCPGRILL, "args": ["serve"]}}});
    folder.write(".vscode/mcp.json", client.to_string()).reference("orders.toml", "http", &[], None);
    folder.write("orders.toml", folder.read("orders.toml") + "[load]\nduration = '500ms'\n");
    for command in commands {
        let line = stand_ins.iter().fold(command.clone(), |line, (theirs, ours)| line.replace(theirs, ours));
        let is_ours = |url: &str| {
            [&server.url, "{port}", &silent.to_string(), &model.base_url()].iter().any(|ours| url.contains(ours))
        };
        let is_address = |word: &&str| word.contains("http://") || word.contains("https://");
        assert!(line.split(' ').filter(is_address).all(is_ours), "give `{command}` a stand-in");
        let ran = folder.run(&line);
        let lacks_only_a_master = ran.stderr.contains("no Locust master answered");
        assert!(ran.exit < 2 || lacks_only_a_master, "{command}\n{}{}", ran.stdout, ran.stderr);
    }
}
