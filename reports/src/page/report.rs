//! The page of one run.

use mcpgrill_core::report::{Kind, Report};
use mcpgrill_protocol::surface::Surface;
use serde_json::Value;

use super::{Area, Block, Card, Filtered, Page};
use crate::finding::{Finding, Gap};
use crate::table::{Cell, Table, Tone};
use crate::words::{one_line, some_of};
use crate::{Conclusion, grade, scope};

const NAMED_CHECKS: usize = 3;
const DESCRIPTION_BYTES: usize = 160;

impl Page {
    /// `figures` and `checklist` are laid out already.
    pub fn of_report(report: &Report, in_full: bool, figures: String, checklist: String) -> Self {
        let mut page = Self::new(grade::subject(report), Conclusion::of(report));
        let run = &report.run;
        page.footer = format!("mcpgrill {}, {}, {:.1} s", run.version, run.started, run.seconds);
        page.add("", [Block::Table(grade::table(report))]);
        page.add("", scope::lines(report).iter().map(|(label, text)| Block::Note(format!("{label}: {text}"))));
        report.load.iter().for_each(|load| page.add_load(report, load, in_full));
        page.add("", [Block::Verbatim(figures)]);
        if report.kind == Kind::Check {
            page.add("Coverage of the specification", [Block::Coverage(Area::all(report))]);
        }
        page.add("Clients", [Block::Table(crate::clients::table(report, in_full))]);
        if report.load.is_none() {
            page.add_failures("Failures", report, in_full);
        }
        page.add("Not tested", [Block::Table(gaps(report, in_full))]);
        page.add("", [Block::Verbatim(checklist)]);
        if in_full {
            page.add("What the server offers", report.surface.iter().map(offers).map(Block::Table));
            page.add("All results", [Block::Filtered(Filtered::results(report))]);
        }
        page
    }

    pub(super) fn add_failures(&mut self, title: &str, report: &Report, in_full: bool) {
        self.add(title, Finding::all(report).iter().map(|finding| Block::Failure(Card::new(finding, in_full))));
        self.add("In the baseline but no longer failing", [Block::Verbatim(report.stale.join("\n"))]);
    }
}

fn gaps(report: &Report, in_full: bool) -> Table {
    let mut table = Table::new(["why, and what would test it", "checks"]);
    for gap in Gap::all(report) {
        let ids = some_of(&gap.ids, if in_full { usize::MAX } else { NAMED_CHECKS });
        table.row([gap.reason.into(), Cell::new(Tone::Dim, ids)]);
    }
    table
}

fn offers(surface: &Surface) -> Table {
    let mut table = Table::new(["kind", "name", "description"]);
    let mut add = |kind: &str, key: &str, item: &Value| {
        let description = one_line(item["description"].as_str().unwrap_or_default(), DESCRIPTION_BYTES);
        let name = item[key].as_str().unwrap_or_default();
        table.row([Cell::new(Tone::Dim, kind), Cell::new(Tone::Strong, name), description.into()]);
    };
    for tool in &surface.tools {
        add(if tool["annotations"]["readOnlyHint"] == true { "read-only tool" } else { "tool" }, "name", tool);
    }
    surface.prompts.iter().for_each(|prompt| add("prompt", "name", prompt));
    surface.resources.iter().for_each(|resource| add("resource", "uri", resource));
    surface.resource_templates.iter().for_each(|template| add("template", "uriTemplate", template));
    table
}
