//! The page of one run.

use mcpgrill_core::report::{Kind, Report, Status};
use mcpgrill_protocol::surface::Surface;
use serde_json::Value;

use super::{Block, Filtered, Page, Section, Tally};
use super::{checklist, clients, eval, findings, fuzz, load, scenarios, traces, traffic};
use crate::finding::Gap;
use crate::table::{Cell, Table, Tone};
use crate::totals::{Standing, Totals};
use crate::words::{one_line, some_of};
use crate::{Conclusion, grade, scope};

const NAMED_CHECKS: usize = 3;
const DESCRIPTION_BYTES: usize = 160;

impl Page {
    pub fn of_report(command: &'static str, report: &Report, in_full: bool) -> Self {
        let mut page = Self::new(command, grade::subject(report), Conclusion::of(report));
        let run = &report.run;
        page.footer = format!(
            "Made by mcpgrill {}. The run began at {} and took {:.1} s.",
            run.version, run.started, run.seconds
        );
        page.overview.push(match (&report.load, &report.eval) {
            (Some(load), _) => load::overview(load),
            (_, Some(eval)) => eval::overview(eval),
            _ => Block::Tally(Tally::of(report, &report.results)),
        });
        page.overview.extend(scope::tools_called(report).map(Block::Guide));

        page.add(findings::gating(report, in_full));
        page.add([Section::new("To test more", report.next_step.clone().map(|step| Block::Note(Tone::Plain, step)))]);
        page.add([Section::new("Notes", report.notes.iter().map(|note| Block::Note(Tone::Warn, note.clone())))]);
        // What a command is run for comes before the warnings.
        page.add(scenarios::section(report));
        page.add(eval::sections(report, in_full));
        page.add(traffic::section(report));
        page.add(findings::others(report, in_full));
        page.add(report.load.iter().flat_map(load::sections));
        page.add([clients::section(report, in_full), revisions(report)]);
        page.add(checklist::section(report));
        page.add(fuzz::sections(report));
        page.add([coverage(report), gaps(report, in_full)]);
        page.add(traces::section(report));
        if in_full {
            let offered = report.surface.iter().map(offers).map(Block::Table);
            let all = Section::new("Filter all checks", [Block::Filtered(Filtered::checks(report))]);
            page.add([Section::new("What the server offers", offered).folded(), all]);
        }
        page
    }
}

fn revisions(report: &Report) -> Section {
    let guide = "A check counts once in each revision that has its rule. In the last row, as at the top of the page, \
        it counts once in all, by its worst result.";
    let guide = (report.revisions.len() > 1).then(|| Block::Guide(guide.to_owned()));
    Section::new("Revisions", guide.into_iter().chain([Block::Table(grade::table(report))]))
}

fn coverage(report: &Report) -> Section {
    let facts = scope::lines(report).into_iter().filter(|(label, _)| ["SDK", "tools"].contains(label));
    let areas = (report.kind == Kind::Check).then(|| Block::Coverage(Tally::by_area(report)));
    Section::new("Coverage", [Block::Facts(facts.collect())].into_iter().chain(areas))
}

fn gaps(report: &Report, in_full: bool) -> Section {
    let totals = Totals::of(report, &report.results);
    let untested = report.results.iter().filter(|result| {
        matches!(
            (totals.standing(&result.id), result.status),
            (Some(Standing::Untested), Status::Untested) | (Some(Standing::Broken), Status::Error)
        )
    });
    let gaps = Gap::group(untested);
    let mut table = Table::new(["why, and what would test it", ">count", "checks"]);
    for gap in &gaps {
        let ids = some_of(&gap.ids, if in_full { usize::MAX } else { NAMED_CHECKS });
        table.row([gap.reason.into(), gap.ids.len().into(), Cell::new(Tone::Dim, ids)]);
    }
    Section::new("Not tested", [Block::Table(table)]).counting(gaps.iter().map(|gap| gap.ids.len()).sum()).folded()
}

fn offers(surface: &Surface) -> Table {
    let mut table = Table::new(["name", "kind", "description"]);
    let mut add = |kind: &str, key: &str, item: &Value| {
        let description = one_line(item["description"].as_str().unwrap_or_default(), DESCRIPTION_BYTES);
        let name = item[key].as_str().unwrap_or_default();
        table.row([Cell::new(Tone::Strong, name), Cell::new(Tone::Dim, kind), description.into()]);
    };
    for tool in &surface.tools {
        add(if tool["annotations"]["readOnlyHint"] == true { "read-only tool" } else { "tool" }, "name", tool);
    }
    surface.prompts.iter().for_each(|prompt| add("prompt", "name", prompt));
    surface.resources.iter().for_each(|resource| add("resource", "uri", resource));
    surface.resource_templates.iter().for_each(|template| add("template", "uriTemplate", template));
    table
}
