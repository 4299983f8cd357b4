//! The arguments that say where a document goes, and in which formats.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mcpgrill_core::BadInput;
use mcpgrill_reports::{Document, Format, file};

use super::headings;
use crate::console;
use crate::console::is_stdout;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = headings::REPORT)]
pub struct FormatArgs {
    /// Show passes too, and each failure in full
    #[arg(long, short)]
    verbose: bool,
    /// Write the report as one HTML page. For any format, the FILE - is stdout
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write it as JSON, which `diff`, `matrix` and `render` read
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write it as Markdown, for a pull request or job summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write it as JUnit XML, for a CI system's test view
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write it as SARIF, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl FormatArgs {
    /// Finds, before any work is done, what would keep the document from being written.
    pub fn prepare(&self) -> Result<(), BadInput> {
        let mut taken = BTreeSet::new();
        for (_, path) in self.places() {
            let file = Some(path).filter(|path| !is_stdout(path));
            if !taken.insert(file.map(|path| std::path::absolute(path).unwrap_or_default())) {
                return Err(BadInput(format!("two formats cannot both go to `{}`", path.display())));
            }
            file.into_iter().try_for_each(file::ensure_writable)?;
        }
        Ok(())
    }

    /// Writes every format, even if one cannot be written. The terminal's goes to stdout unless another does.
    pub fn publish(&self, document: &Document) -> Result<(), BadInput> {
        let written = self.save(document);
        if self.places().any(|(_, path)| is_stdout(path)) {
            console::tell(&document.conclusion().to_string());
        } else {
            console::print(&document.render(Format::Terminal { verbose: self.verbose }))?;
        }
        written
    }

    /// Writes every format but the terminal's.
    pub fn save(&self, document: &Document) -> Result<(), BadInput> {
        let write = |(format, path)| console::print_or_save(path, &document.render(format));
        self.places().map(write).fold(Ok(()), Result::and)
    }

    fn places(&self) -> impl Iterator<Item = (Format, &Path)> {
        let asked = [
            (Format::Json, &self.json),
            (Format::Junit, &self.junit),
            (Format::Sarif, &self.sarif),
            (Format::Markdown, &self.markdown),
            (Format::Html, &self.html),
        ];
        asked.into_iter().filter_map(|(format, path)| Some((format, path.as_deref()?)))
    }
}
