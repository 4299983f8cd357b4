//! An evaluation in the words and tables that every format shares.

use mcpgrill_core::report::eval::{Confusion, Counts, Details, EvalReport, Figures, Measure, Outcome};
use mcpgrill_core::report::{CheckResult, Report, Status};

use crate::table::{Cell, Table, Tone};
use crate::words::{count, one_line, some_of};

const THRESHOLD: &str = "eval/threshold";
const NO_TOOL: &str = "no tool";
const NAMED_TOOLS: usize = 4;

/// Whether `result` is about one case. The tables show those.
pub fn is_about_a_case(result: &CheckResult) -> bool {
    result.id.starts_with("eval/") && result.id != THRESHOLD
}

fn thresholds(report: &Report) -> impl Iterator<Item = &CheckResult> {
    report.results.iter().filter(|result| result.id == THRESHOLD)
}

/// With no threshold nothing fails the run, and yet a run with wrong cases has not passed anything.
pub fn falls_short(report: &Report) -> bool {
    let is_wrong =
        |counts: &Counts| counts.right_tool < counts.attempts || counts.right_arguments < counts.arguments_judged;
    let mut cases = report.eval.iter().flat_map(|eval| &eval.cases);
    thresholds(report).next().is_none()
        && (cases.any(|case| is_wrong(&case.counts)) || report.failures().next().is_some())
}

pub fn headline(report: &Report, eval: &EvalReport) -> String {
    let share = |measure: Measure, figures: &Figures| Some(measure.fraction(&figures.counts)).filter(|it| it.1 > 0);
    let noun = if eval.repeat > 1 { "attempt" } else { "case" };
    let missed: Vec<_> = thresholds(report).filter(|it| it.status == Status::Fail).flat_map(|it| &it.subject).collect();
    let held = thresholds(report).filter(|it| it.status == Status::Pass).count();
    let parts = [
        (!missed.is_empty()).then(|| format!("missed {}", some_of(&missed, NAMED_TOOLS))),
        (missed.is_empty() && held > 0).then(|| format!("{} held", count(held, "threshold"))),
        (!report.stale.is_empty()).then(|| count(report.stale.len(), "stale baseline item")),
        share(Measure::Selection, &eval.figures)
            .map(|(right, all)| format!("the right tool in {right} of {}", count(all as usize, noun))),
        share(Measure::Arguments, &eval.figures).map(|(right, all)| format!("the right arguments in {right} of {all}")),
        (eval.held_out.as_ref().and_then(|figures| share(Measure::Selection, figures)))
            .map(|(right, all)| format!("the right tool in {right} of {all} held out")),
    ];
    let scope = if report.filters.is_empty() { String::new() } else { format!(" (with {})", report.filters.join(" ")) };
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "no case was scored".to_owned() } else { parts.join(", ") + &scope }
}

/// Who was asked, and at what cost.
pub fn setting(report: &Report, eval: &EvalReport) -> Vec<(&'static str, String)> {
    let figure = |name: &str| report.run.figures.get(name).and_then(|it| it.as_u64()).unwrap_or_default() as usize;
    let (fresh, cached) = (figure("answers"), figure("cached_answers"));
    let held_out = eval.cases.iter().filter(|case| case.held_out).count();
    let cases = [
        Some(eval.cases.len().to_string()),
        (held_out > 0).then(|| format!("{held_out} of them held out")),
        (eval.model_labelled > 0).then(|| format!("{} model-labelled", eval.model_labelled)),
        (eval.repeat > 1).then(|| format!("each asked {} times", eval.repeat)),
    ];
    let temperature = eval.temperature.map(|it| format!(", at temperature {it}")).unwrap_or_default();
    let tokens = format!(
        "{} spent; {} in and {} out in {}, {cached} from the cache",
        figure("tokens_spent"),
        eval.tokens.input,
        eval.tokens.output,
        count(fresh.saturating_add(cached), "answer"),
    );
    let stood_in = format!("{}: the model got a stand-in result", some_of(&eval.stood_in, NAMED_TOOLS));
    let lines = [
        ("model", Some(format!("{} at {}{temperature}", eval.model, eval.endpoint))),
        ("client", eval.client.clone()),
        ("cases", Some(Vec::from_iter(cases.into_iter().flatten()).join(", "))),
        ("tokens", Some(tokens)),
        ("not run", (!eval.stood_in.is_empty()).then_some(stood_in)),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

pub fn figures(eval: &EvalReport) -> Table {
    let held_out = eval.held_out.iter().flat_map(|_| [">held out", ">", "95% interval"]);
    let mut table = Table::new(["", ">", ">", "95% interval"].into_iter().chain(held_out));
    let sets = || [&eval.figures].into_iter().chain(&eval.held_out);
    for measure in Measure::ALL.into_iter().filter(|measure| sets().any(|set| measure.of(&set.counts).is_some())) {
        table.row([Cell::from(measure.title())].into_iter().chain(sets().flat_map(|set| figure(measure, set))));
    }
    table
}

/// The figure, what it is made of, and its interval.
fn figure(measure: Measure, figures: &Figures) -> [Cell; 3] {
    let (part, whole) = measure.fraction(&figures.counts);
    let fraction = (measure.is_share() && whole > 0).then(|| format!("{part} of {whole}"));
    [
        Cell::new(Tone::Strong, measure.of(&figures.counts).map_or("-".to_owned(), |it| measure.spell(it))),
        Cell::new(Tone::Dim, fraction.unwrap_or_default()),
        Cell::new(Tone::Dim, interval(measure, figures).unwrap_or_default()),
    ]
}

fn interval(measure: Measure, figures: &Figures) -> Option<String> {
    let [low, high] = figures.intervals.get(measure.member())?;
    Some(format!("{:.0}% to {:.0}%", 100.0 * low, 100.0 * high))
}

/// One side of a confusion.
pub struct Side {
    pub name: String,
    pub description: String,
}

/// What was right, and what the model picked.
pub fn sides(confusion: &Confusion, eval: &EvalReport) -> [Side; 2] {
    let described = |tool: &String| match eval.descriptions.get(tool) {
        Some(text) if text.trim().is_empty() => "(it has no description)".to_owned(),
        Some(text) => text.clone(),
        None => "(the model was offered no such tool)".to_owned(),
    };
    [&confusion.expected[..], confusion.chosen.as_slice()].map(|tools| Side {
        name: if tools.is_empty() { NO_TOOL.to_owned() } else { tools.join(" or ") },
        description: Vec::from_iter(tools.iter().map(described)).join(" / "),
    })
}

/// A case in which some attempt was wrong.
pub struct Miss<'a> {
    pub case: &'a Details,
    pub wrong: usize,
    /// What was wrong in the first of them.
    pub reason: &'a str,
}

/// The cases with attempts that ended so, in the order of their file.
pub fn misses(eval: &EvalReport, outcome: Outcome) -> impl Iterator<Item = Miss<'_>> {
    eval.cases.iter().flat_map(|case| &case.details).filter_map(move |case| {
        let wrong: Vec<_> = case.attempts.iter().filter(|attempt| attempt.outcome == outcome).collect();
        Some(Miss { case, wrong: wrong.len(), reason: wrong.first()?.reason.as_deref().unwrap_or_default() })
    })
}

impl Miss<'_> {
    /// The reason, and how often it went wrong if it was tried more than once.
    pub fn found(&self, bytes: usize) -> String {
        let (reason, all) = (one_line(self.reason, bytes), self.case.attempts.len());
        if all > 1 { format!("{reason} ({} of {all} attempts)", self.wrong) } else { reason }
    }
}
