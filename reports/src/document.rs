//! Whatever mcpgrill can save and show, and the formats that it shows it in.

use mcpgrill_core::BadInput;
use mcpgrill_core::report::{Kind, Level, Report};

use crate::page::Page;
use crate::{Case, Conclusion, Diff, Matrix, html, json, junit, markdown, sarif, terminal};

#[derive(Debug, Clone, PartialEq, derive_more::From)]
pub enum Document {
    #[from(Report)]
    Report(Box<Report>),
    Diff(Diff),
    Matrix(Matrix),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Terminal { verbose: bool },
    Json,
    Junit,
    Sarif,
    Markdown,
    Html,
}

impl Document {
    pub fn render(&self, format: Format) -> String {
        match (format, self) {
            (Format::Terminal { verbose }, Self::Report(report)) => terminal::render(report, verbose),
            (Format::Terminal { verbose }, _) => terminal::page::render(self.page(verbose)),
            (Format::Json, Self::Report(report)) => json::render(report),
            (Format::Json, Self::Diff(diff)) => json::render_as("diff", diff),
            (Format::Json, Self::Matrix(matrix)) => json::render_as("matrix", &matrix.with_results()),
            (Format::Junit, _) => junit::render(&self.cases()),
            (Format::Sarif, _) => sarif::render(&self.cases(), &self.conclusion()),
            (Format::Markdown, _) => markdown::render(&self.page(false)),
            (Format::Html, _) => html::render(&self.page(true)),
        }
    }

    pub fn conclusion(&self) -> Conclusion {
        match self {
            Self::Report(report) => Conclusion::of(report),
            Self::Diff(diff) => diff.conclusion(),
            Self::Matrix(matrix) => matrix.conclusion(),
        }
    }

    /// The runs that it holds.
    pub fn reports_mut(&mut self) -> &mut [Report] {
        match self {
            Self::Report(report) => std::slice::from_mut(report),
            Self::Diff(_) => &mut [],
            Self::Matrix(matrix) => &mut matrix.reports,
        }
    }

    fn page(&self, in_full: bool) -> Page {
        match self {
            Self::Report(report) => Page::of_report(command(self), report, in_full),
            Self::Diff(diff) => Page::of_diff(diff, in_full),
            Self::Matrix(matrix) => Page::of_matrix(matrix, in_full),
        }
    }

    fn cases(&self) -> Vec<Case> {
        match self {
            Self::Report(report) => Case::of_report(report),
            Self::Diff(diff) => Case::of_diff(diff),
            Self::Matrix(matrix) => Case::of_matrix(matrix),
        }
    }
}

impl Diff {
    /// Each document comes with its name. Two matrices are compared target by target.
    pub fn between(old: (&str, &Document), new: (&str, &Document), fail_on: &[Level]) -> Result<Self, BadInput> {
        Self::above(None, old, new, fail_on)
    }

    /// As [`Self::between`]. `floor` is the least change in a load run's figures that counts, as a share.
    pub fn above(
        floor: Option<f64>,
        old: (&str, &Document),
        new: (&str, &Document),
        fail_on: &[Level],
    ) -> Result<Self, BadInput> {
        match (old.1, new.1) {
            (Document::Report(a), Document::Report(b)) if a.kind == b.kind => {
                Ok(Self::new(old.0, new.0, fail_on, |diff| {
                    diff.floor = floor;
                    diff.compare(a, b);
                }))
            }
            (Document::Matrix(a), Document::Matrix(b)) => {
                Ok(Self::new(old.0, new.0, fail_on, |diff| diff.compare_targets(a, b)))
            }
            _ => {
                let [old, new] = [old, new].map(|(name, document)| format!("{name}, from `{}`", command(document)));
                Err(BadInput(format!("cannot compare {old}, with {new}: give two runs of one command")))
            }
        }
    }
}

fn command(document: &Document) -> &'static str {
    match document {
        Document::Report(report) => match report.kind {
            Kind::Check => "check",
            Kind::Review => "review",
            Kind::Fuzz => "fuzz",
            Kind::Load => "load",
            Kind::Test => "test",
            Kind::Record => "record",
            Kind::Eval => "eval",
        },
        Document::Diff(_) => "diff",
        Document::Matrix(_) => "matrix",
    }
}
