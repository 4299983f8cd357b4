//! mcpgrill harms neither the server nor the job that runs it, and shows no secret.

use std::process::{Command, Output};

use super::{REVISION, echo, error};
use crate::mock::Shop;
use crate::support::{Folder, MCPGRILL, run};

const PING: &str = "check --revision 2025-11-25 --only 'ping/*'";

/// Runs a shell script in which `$0` is mcpgrill.
fn sh(folder: &Folder, script: &str) -> Output {
    Command::new("sh").args(["-c", script, MCPGRILL]).current_dir(folder.path("")).output().unwrap()
}

#[test]
fn a_report_to_an_open_descriptor_is_added_to_what_is_there() {
    for output in ["/dev/stdout >> log", "log >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log"] {
        let folder = Folder::new();
        sh(folder.write("log", "earlier\n"), &format!("\"$0\" {PING} --markdown {output} -- \"$0\" serve"));
        let log = folder.read("log");
        assert!(log.starts_with("earlier\n") && log.contains("Passed"), "{output}: {log}");
    }
}

#[test]
fn a_full_disk_leaves_no_half_of_a_finding() {
    let (folder, shop) = (Folder::new(), Shop::start(echo(), |call| error(200, &call["id"], -32603, "boom")));
    let fuzz = format!("fuzz {REVISION} --seed 1 --cases 2 --only echo --findings f --url {}", shop.url());
    let output = sh(&folder, &format!("trap '' XFSZ; ulimit -f 0; \"$0\" {fuzz}"));
    assert!(String::from_utf8_lossy(&output.stdout).contains("could not be saved"), "{output:?}");
    assert_eq!(std::fs::read_dir(folder.path("f")).unwrap().count(), 0);
    folder.write("f/left-by-an-earlier-release.json", "").run(&fuzz).exits(1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
    let server = r#"sh -c 'kill -HUP $PPID; exec "$0" serve' "$0""#;
    for (trap, exit) in [("trap '' HUP;", 0), ("", 130)] {
        let script = format!("{trap} exec \"$0\" {PING} -- {server}");
        // The tests may themselves run under nohup, which no shell can undo.
        if exit == 0 || !mcpgrill_core::signals::was_ignored(1) {
            assert_eq!(sh(&Folder::new(), &script).status.code(), Some(exit));
        }
    }
}

#[test]
fn a_server_behind_a_launcher_gets_time_to_clean_up() {
    let folder = Folder::new();
    folder.write(
        "server.sh",
        r#"trap 'sleep 0.05; touch cleaned; exit' TERM; "$1" serve <&3 & while :; do sleep 0.01; done"#,
    );
    folder.run(&format!("{PING} -- sh -c 'sh server.sh \"$0\" 3<&0; true' MCPGRILL")).exits(0);
    assert!(folder.path("cleaned").exists());
}

#[test]
fn a_servers_words_are_no_commands_to_a_ci_runner() {
    let ran = run("check --json - -- sh -c 'echo ::add-mask::x >&2; echo \"##[error]y\" >&2; exit 1'").exits(3);
    let obeyed = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    assert_eq!(ran.stdout.lines().chain(ran.stderr.lines()).find(obeyed), None);
    assert!(ran.json()["obstacles"][0].as_str().unwrap().contains("##[error]y"));
}

#[test]
fn a_secret_is_hidden_whether_it_is_inherited_or_in_a_word_of_the_command() {
    let folder = Folder::new();
    folder.write("server.sh", r#"echo "refused $SHOP_TOKEN and $*" >&2; exit 1"#);
    for verb in ["check --json -", "fuzz", "load", "init -o -"] {
        let line = format!(r#"{verb} --inherit-env -- sh server.sh '{{"apiKey": "second-secret"}}'"#);
        let output = folder.command(&line).env("SHOP_TOKEN", "first-secret").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("refused {secret} and") && !text.contains("-secret"), "{text}");
    }
}
