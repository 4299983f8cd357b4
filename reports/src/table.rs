//! A table that any format can draw.

use std::fmt::Display;

/// What a piece of text means to the reader. Each format picks the colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Plain,
    Strong,
    Dim,
    Good,
    Warn,
    Bad,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cell {
    pub tone: Tone,
    pub text: String,
}

impl Cell {
    pub fn new(tone: Tone, text: impl Display) -> Self {
        Self { tone, text: text.to_string().replace(['\n', '\t'], " ") }
    }

    /// A main line and remarks on it, for a table that only HTML draws.
    pub fn lines(lines: impl IntoIterator<Item = String>) -> Self {
        let lines: Vec<_> = lines.into_iter().map(|line| Self::from(line).text).collect();
        Self { tone: Tone::Plain, text: lines.join("\n") }
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::new(Tone::Plain, text)
    }
}

#[derive(Debug, Clone)]
pub struct Column {
    pub title: String,
    pub is_numeric: bool,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A title that begins with `>` marks a column of figures, which is set to the right.
    pub fn new<T: AsRef<str>>(titles: impl IntoIterator<Item = T>) -> Self {
        let column = |title: T| {
            let figures = title.as_ref().strip_prefix('>');
            Column { title: figures.unwrap_or(title.as_ref()).to_owned(), is_numeric: figures.is_some() }
        };
        Self { columns: titles.into_iter().map(column).collect(), rows: Vec::new() }
    }

    pub fn has_titles(&self) -> bool {
        self.columns.iter().any(|column| !column.title.is_empty())
    }

    pub fn row<T: Into<Cell>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }
}
