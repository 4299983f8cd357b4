//! An evaluation: its figures, the tools that were mistaken for one another, and how each case ended.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::eval::{EvalReport, Measure, Outcome};

use super::{Block, Figure, Section};
use crate::eval;
use crate::table::{Cell, Table, Tone};
use crate::words::one_line;

/// What shows on a page that is not in full.
const DESCRIPTION_BYTES: usize = 300;
const REASON_BYTES: usize = 300;

pub fn overview(eval: &EvalReport) -> Block {
    let figure =
        |measure: Measure, counts, label| Some(Figure::new(Tone::Strong, measure.spell(measure.of(counts)?), label));
    let own = |measure: Measure| figure(measure, &eval.figures.counts, measure.title());
    let held_out = eval.held_out.as_ref().and_then(|it| figure(Measure::Selection, &it.counts, "selection, held out"));
    let all =
        [own(Measure::Selection), held_out, own(Measure::Arguments), own(Measure::InvalidCalls), own(Measure::Turns)];
    Block::Figures(all.into_iter().flatten().collect())
}

pub fn sections(report: &Report, in_full: bool) -> Vec<Section> {
    let Some(eval) = &report.eval else { return Vec::new() };
    let figures = [Block::Table(eval::figures(eval)), Block::Facts(eval::setting(report, eval))];
    let mut sections = vec![Section::new("Figures", figures), confusions(eval, in_full), misses(eval)];
    sections.extend(in_full.then(|| right_cases(eval)));
    sections
}

fn confusions(eval: &EvalReport, in_full: bool) -> Section {
    let bytes = if in_full { usize::MAX } else { DESCRIPTION_BYTES };
    let mut table = Table::new([">times", "the right tool", "description", "the model's pick", "description"]);
    for confusion in &eval.confusions {
        let side =
            |eval::Side { name, description }| [Cell::new(Tone::Strong, name), one_line(&description, bytes).into()];
        table.row(
            [Cell::from(confusion.count)].into_iter().chain(eval::sides(confusion, eval).into_iter().flat_map(side)),
        );
    }
    let guide = "The model had only these names and descriptions, and the schemas, to tell the tools apart.";
    Section::new("Mistaken for one another", [Block::Guide(guide.to_owned()), Block::Table(table)])
        .named("Confusions")
        .counting(eval.confusions.len())
}

fn misses(eval: &EvalReport) -> Section {
    let mut table = Table::new(["result", ">line", "case", "what happened"]);
    for (outcome, word) in [(Outcome::WrongTool, "wrong tool"), (Outcome::WrongArguments, "wrong arguments")] {
        for miss in eval::misses(eval, outcome) {
            let (case, found) = (miss.case, miss.found(REASON_BYTES));
            table.row([Cell::new(Tone::Warn, word), case.line.into(), (&case.name).into(), found.into()]);
        }
    }
    let count = table.rows.len();
    Section::new("Cases that went wrong", [Block::Table(table)]).counting(count)
}

fn right_cases(eval: &EvalReport) -> Section {
    let mut table = Table::new([">line", "case", "the right tool"]);
    let shown = eval.cases.iter().flat_map(|case| &case.details);
    for case in shown.filter(|case| case.attempts.iter().all(|attempt| attempt.outcome == Outcome::Right)) {
        table.row([Cell::from(case.line), (&case.name).into(), (&case.expected).into()]);
    }
    let count = table.rows.len();
    Section::new("Cases that went right", [Block::Table(table)]).counting(count).folded()
}
