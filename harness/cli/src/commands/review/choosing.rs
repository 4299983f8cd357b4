//! On a terminal, letting the author choose the tools that may be called, and saving that choice.

use std::io::{IsTerminal, Write};
use std::path::Path;

use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, input};
use mcpgrill_protocol::Globs;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::text::clip;
use mcpgrill_reports::file;
use toml_edit::{DocumentMut, Item, TableLike};

use crate::args::DEFAULT_FILE;
use crate::commands::init;
use crate::console;
use crate::exit::Error;

const NAME_BYTES: usize = 40;
const DESCRIPTION_BYTES: usize = 60;

/// Offers the `locked` tools. `target` is as the user named it, with nothing of a run in it.
pub fn offer(locked: &[Tool], mut target: Target) -> Result<(), Error> {
    let has_a_reader = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let named_file = target.invocation.get(1).filter(|_| target.invocation[0] == "--target");
    // Without a target file of its own, the choice needs the default one to be free.
    let has_a_place = named_file.is_some() || !Path::new(DEFAULT_FILE).exists();
    if locked.is_empty() || !has_a_reader || !has_a_place || std::env::var_os("CI").is_some() {
        return Ok(());
    }
    if !ask("\nChoose tools that the next review may call for real, with made-up arguments? [y/N]").starts_with('y') {
        return Ok(());
    }
    locked.iter().zip(1..).for_each(|(tool, number)| console::tell(&format!("{number:4}  {}", summary(tool))));
    let chosen = loop {
        match choice(&ask("Their numbers, such as `1 3-5`, or nothing to leave it:"), locked.len()) {
            Ok(chosen) => break chosen,
            Err(problem) => console::tell(&problem),
        }
    };
    let patterns: Vec<_> = chosen.into_iter().map(|index| Globs::escape(locked[index].name())).collect();
    if patterns.is_empty() {
        return Ok(());
    }
    if let Some(path) = named_file.map(Path::new) {
        let text = allowing(&input::read_file(path)?, &patterns);
        let unfit = || BadInput(format!("{}: cannot add to tools.allow: {}", path.display(), patterns.join(", ")));
        file::write(path, &text.ok_or_else(unfit)?)?;
        console::tell(&format!("added them to tools.allow in {}; review again to test them", path.display()));
        return Ok(());
    }
    target.tools.allow.add(&patterns).map_err(BadInput::from)?;
    init::write(target, Path::new(DEFAULT_FILE), false)
}

/// The answer in lower case. It is empty at the end of input.
fn ask(question: &str) -> String {
    let mut answer = String::new();
    let _ = write!(std::io::stderr(), "{question} ").and_then(|()| std::io::stdin().read_line(&mut answer));
    answer.trim().to_lowercase()
}

fn summary(tool: &Tool) -> String {
    let effect = match (tool.is_read_only(), tool["annotations"]["destructiveHint"] == true) {
        (true, _) => "reads",
        (false, true) => "destroys",
        (false, false) => "may write",
    };
    let one_line = |text: &str, limit| clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit);
    let description = one_line(tool["description"].as_str().unwrap_or_default(), DESCRIPTION_BYTES);
    format!("{:NAME_BYTES$} {effect:9}  {description}", one_line(tool.name(), NAME_BYTES))
}

/// The indices that numbers and ranges from 1 to `count` stand for.
fn choice(answer: &str, count: usize) -> Result<Vec<usize>, String> {
    let mut chosen = Vec::new();
    for word in answer.split([' ', ',']).filter(|word| !word.is_empty()) {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        match (first.parse::<usize>(), last.parse()) {
            (Ok(first @ 1..), Ok(last)) if (first..=count).contains(&last) => chosen.extend(first - 1..last),
            _ => return Err(format!("`{word}` is no number or range from 1 to {count}")),
        }
    }
    chosen.sort();
    chosen.dedup();
    Ok(chosen)
}

/// A target file's text with `patterns` added to `tools.allow`, and its comments kept.
fn allowing(text: &str, patterns: &[String]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let tools: &mut dyn TableLike = document.entry("tools").or_insert_with(toml_edit::table).as_table_like_mut()?;
    let allowed = tools.entry("allow").or_insert(Item::Value(toml_edit::Array::new().into())).as_array_mut()?;
    // A name with `${` in it would read the environment.
    patterns.iter().filter(|pattern| !pattern.contains("${")).for_each(|pattern| allowed.push(pattern));
    Some(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_ranges_choose_and_anything_else_is_refused() {
        assert_eq!(choice("4, 1-2 2", 4), Ok(vec![0, 1, 3]));
        assert_eq!(choice("", 4), Ok(vec![]));
        for wrong in ["0", "5", "3-2", "1-9", "all"] {
            assert!(choice(wrong, 4).is_err(), "{wrong}");
        }
    }

    #[test]
    fn the_choice_joins_what_a_file_holds() {
        for (before, allowed) in [
            ("url = 'x' # kept\n", vec!["b"]),
            ("url = 'x' # kept\r\n[tools]\r\nallow = ['a']\r\n", vec!["a", "b"]),
            ("tools = { deny = ['c'] } # kept\n[probes]\n", vec!["b"]),
        ] {
            let after = allowing(before, &["b".to_owned()]).unwrap();
            assert_eq!(after.parse::<toml::Table>().unwrap()["tools"]["allow"], allowed.into());
            assert!(after.contains("# kept"), "{after}");
        }
    }
}
