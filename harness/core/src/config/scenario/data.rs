//! The rows of a CSV file, as spreadsheets save it.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use mcpgrill_protocol::scenario::{Data, Scope, Values};

use crate::{BadInput, input};

/// Declares each column in `scope`.
pub(super) fn read(path: &Path, scope: &mut Scope) -> Result<Data, BadInput> {
    let (file, whole) = (path.display().to_string(), input::read_file(path)?);
    let mistake = |line: usize, words: String| BadInput(format!("{file}:{line}: {words}"));
    let (separator, text) = separator(&whole);
    let mut records = ReaderBuilder::new();
    records.has_headers(false).flexible(true).trim(Trim::All).delimiter(separator);
    let (mut line, mut counted) = (1 + usize::from(text.len() < whole.len()), 0);
    let mut rows = Vec::new();
    for record in records.from_reader(text.as_bytes()).into_records() {
        let record = record.map_err(|error| mistake(line, error.to_string()))?;
        // The reader's own count of lines is off after empty ones.
        let at = record.position().map_or(0, |at| at.byte() as usize);
        let start = text.len() - text[at..].trim_start_matches(['\r', '\n']).len();
        (line, counted) = (line + text[counted..start].replace("\r\n", "\n").matches(['\r', '\n']).count(), start);
        rows.extend(record.iter().any(|cell| !cell.is_empty()).then_some((line, record)));
    }
    let [(first, header), rows @ ..] = &rows[..] else { return Err(BadInput(format!("{file} is empty"))) };
    let slots = columns(header).and_then(|names| {
        names.map(|name| (!name.is_empty()).then(|| scope.declare(name)).transpose()).collect::<Result<Vec<_>, _>>()
    });
    let slots = slots.map_err(|words| mistake(*first, words))?;
    if rows.is_empty() {
        return Err(mistake(*first, "no row follows the names of the columns".to_owned()));
    }
    let row = |(line, cells): &(usize, StringRecord)| {
        if let Some(stray) = cells.iter().skip(slots.len()).find(|cell| !cell.is_empty()) {
            let advice = "the first row must name every column, and a cell that holds the separator needs quotes";
            return Err(mistake(*line, format!("`{stray}` is in no column; {advice}")));
        }
        let mut values = Values::default();
        let named = slots.iter().enumerate().filter_map(|(index, slot)| Some((index, (*slot)?)));
        named.for_each(|(index, slot)| values.set_cell(slot, cells.get(index).unwrap_or_default()));
        Ok((*line, values))
    };
    Ok(Data { rows: rows.iter().map(row).collect::<Result<_, _>>()?, file })
}

/// What Excel's `sep=` line names, or else what the first line has most of. The rest of the text comes with it.
fn separator(text: &str) -> (u8, &str) {
    let named = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n'));
    if let Some((&[separator], rest)) = named.map(|(line, rest)| (line.trim_end_matches('\r').as_bytes(), rest)) {
        return (separator, rest);
    }
    let first = text.trim_start_matches(['\r', '\n']).split(['\r', '\n']).next().unwrap_or_default();
    let count = |separator: &u8| first.split('"').step_by(2).flat_map(str::bytes).filter(|it| it == separator).count();
    (b"|\t;,".iter().copied().max_by_key(count).unwrap_or(b','), text)
}

fn columns(header: &StringRecord) -> Result<impl Iterator<Item = &str>, String> {
    let mut seen = std::collections::HashSet::new();
    match header.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        Some(name) => Err(format!("two columns are called `{name}`")),
        None => Ok(header.iter()),
    }
}
