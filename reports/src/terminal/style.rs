//! Colour and layout. All text passes through here, so that no terminal acts on what a server said.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use mcpgrill_protocol::text::printable;

use crate::table::{Cell, Table, Tone};

pub fn paint(tone: Tone, text: impl Display) -> String {
    let style = match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Dim => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warn => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
    };
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// A blank line and a title.
pub fn heading(title: impl Display) -> String {
    format!("\n{}\n", paint(Tone::Strong, title))
}

/// An indented line. Further lines of `text` are indented too, so that none passes for mcpgrill's own.
pub fn line(tone: Tone, text: impl Display) -> String {
    format!("  {}\n", paint(tone, text).replace('\n', "\n    "))
}

/// An indented label, with `text` in a column beside it.
pub fn field(label: &str, text: impl Display) -> String {
    let text = paint(Tone::Plain, text).trim_end().replace('\n', &format!("\n{:12}", ""));
    format!("  {} {text}\n", paint(Tone::Dim, format!("{label:9}")))
}

/// Aligned columns. Titles show unless all are empty, and a table without rows shows nothing.
pub fn draw(table: &Table) -> String {
    let titles: Vec<_> = table.columns.iter().map(|column| Cell::new(Tone::Dim, &column.title)).collect();
    let has_titles = !table.rows.is_empty() && titles.iter().any(|title| !title.text.is_empty());
    let rows = || has_titles.then_some(&titles).into_iter().chain(&table.rows);
    let width = |cell: &Cell| printable(&cell.text).chars().count();
    let widest = |index| rows().filter_map(|row| row.get(index)).map(width).max().unwrap_or(0);
    let widths: Vec<_> = (0..titles.len()).map(widest).collect();
    let draw_row = |row: &Vec<Cell>| {
        let cells = row.iter().zip(&table.columns).zip(&widths).map(|((cell, column), widest)| {
            let (text, padding) = (paint(cell.tone, &cell.text), " ".repeat(widest - width(cell)));
            if column.is_numeric { format!("  {padding}{text}") } else { format!("  {text}{padding}") }
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows().map(draw_row).collect()
}
