//! Two evaluations, case by case.

use std::collections::BTreeMap;

use mcpgrill_core::report::Report;
use mcpgrill_core::report::eval::{CaseReport, Counts, EvalReport, Measure};

use super::noise::{Tally, chance};
use super::performance::Compared;
use super::{Change, ChangeKind, Diff};
use crate::eval::is_about_a_case;
use crate::words::{count, one_line};

/// A change counts if chance alone would give one as large less often than this.
const SIGNIFICANCE: f64 = 0.05;
const NAME_BYTES: usize = 60;
const ACCURACIES: [Measure; 2] = [Measure::Selection, Measure::Arguments];

type Pair<'a> = [&'a CaseReport; 2];

/// One case that turns is no finding, since a model is random. What is left is compared as in any report.
pub fn without_cases(report: &Report) -> Report {
    Report { results: report.results.iter().filter(|it| !is_about_a_case(it)).cloned().collect(), ..report.clone() }
}

pub fn compare(old: &EvalReport, new: &EvalReport, diff: &mut Diff) {
    let earlier: BTreeMap<_, _> = scored(old).map(|case| (&case.id, case)).collect();
    let pairs: Vec<Pair> = scored(new).filter_map(|case| Some([*earlier.get(&case.id)?, case])).collect();
    for (is_held_out, prefix) in [(false, ""), (true, "held-out ")] {
        let set: Vec<_> = pairs.iter().copied().filter(|[_, new]| new.held_out == is_held_out).collect();
        ACCURACIES.into_iter().for_each(|measure| accuracy(measure, prefix, &set, diff));
        diff.figures.extend(side_by_side(prefix, &set));
    }
    diff.changes.extend(pairs.iter().filter_map(turned));
    diff.notes.extend(differences(old, new, &pairs));
}

fn scored(eval: &EvalReport) -> impl Iterator<Item = &CaseReport> {
    eval.cases.iter().filter(|case| case.counts.attempts > 0)
}

fn accuracy(measure: Measure, prefix: &str, pairs: &[Pair], diff: &mut Diff) {
    let tallies = pairs.iter().map(|pair| pair.map(|case| measure.fraction(&case.counts)));
    let tallies: Vec<[Tally; 2]> = tallies.filter(|tallies| tallies.iter().all(|(_, all)| *all > 0)).collect();
    let shares = Vec::from_iter(tallies.iter().map(|pair| pair.map(|(right, all)| right as f64 / all as f64)));
    let [worse, better] = [0, 1].map(|run| shares.iter().filter(|pair| pair[run] > pair[1 - run]).count());
    if worse + better == 0 {
        return;
    }
    let name = format!("{prefix}{}", measure.title());
    let Some(chance) = chance(&tallies) else {
        return diff.notes.push(format!("The {name} is not compared: there are too many attempts."));
    };
    let [before, after] = [0, 1].map(|run| shares.iter().map(|pair| pair[run]).sum::<f64>() / shares.len() as f64);
    let p = if chance < 0.001 { "p < 0.001".to_owned() } else { format!("p = {chance:.3}") };
    let (from, to, cases) = (measure.spell(before), measure.spell(after), count(shares.len(), "case"));
    let is_real = chance < SIGNIFICANCE;
    let (kind, verdict) = if is_real { (ChangeKind::Accuracy, "more than") } else { (ChangeKind::Noise, "within") };
    let detail = format!("{from} to {to} in {cases}, {worse} worse and {better} better: {verdict} noise ({p})");
    diff.changes.push(Change::new(kind, name, detail, is_real && after < before));
}

fn side_by_side(prefix: &str, pairs: &[Pair]) -> Vec<Compared> {
    let [old, new]: [Counts; 2] = [0, 1].map(|run| pairs.iter().map(|pair| pair[run].counts).sum());
    let compared = |measure: Measure| {
        let (unit, scale) = if measure.is_share() { ("%", 100.0) } else { ("/task", 1.0) };
        let (old, new) = (scale * measure.of(&old)?, scale * measure.of(&new)?);
        Some(Compared { name: format!("{prefix}{}", measure.title()), unit: unit.to_owned(), old, new })
    };
    let measures = if prefix.is_empty() { &Measure::ALL[..] } else { &ACCURACIES };
    measures.iter().copied().filter_map(compared).collect()
}

/// A case that is right more often than it was, or less. One that either run hides stays hidden.
fn turned([old, new]: &Pair) -> Option<Change> {
    let (_, details) = old.details.as_ref().zip(new.details.as_ref())?;
    let shares = |measure: Measure| Some((measure, measure.of(&old.counts)?, measure.of(&new.counts)?));
    let (measure, before, after) = ACCURACIES.into_iter().filter_map(shares).find(|it| it.1 != it.2)?;
    let [(was, of), (is, all)] = [old, new].map(|case| measure.fraction(&case.counts));
    let what = if measure == Measure::Selection { "tool" } else { "arguments" };
    let reason = details.attempts.iter().find_map(|attempt| attempt.reason.as_deref()).filter(|_| after < before);
    let detail = match reason {
        Some(reason) if (of, all) == (1, 1) => reason.to_owned(),
        None if (of, all) == (1, 1) => format!("now the right {what}"),
        _ => format!(
            "the right {what} in {is} of {all}, from {was} of {of}{}",
            reason.map(|it| format!(": {it}")).unwrap_or_default()
        ),
    };
    let kind = if after < before { ChangeKind::NewFailure } else { ChangeKind::Fixed };
    Some(Change::new(kind, one_line(&details.name, NAME_BYTES), detail, false))
}

/// What else than the server may have moved the figures.
fn differences(old: &EvalReport, new: &EvalReport, pairs: &[Pair]) -> Vec<String> {
    let [before, after] = [old, new].map(|eval| {
        let client = eval.client.as_ref().map(|client| format!(" as in {client}")).unwrap_or_default();
        let temperature = eval.temperature.map(|it| format!(" at temperature {it}")).unwrap_or_default();
        format!("{}{client}{temperature}", eval.model)
    });
    let [only_old, only_new] = [old, new].map(|eval| scored(eval).count().saturating_sub(pairs.len()));
    let labels = pairs.iter().filter_map(|[old, new]| old.details.as_ref().zip(new.details.as_ref()));
    let relabelled = labels.filter(|(old, new)| old.expected != new.expected).count();
    let notes = [
        (before != after).then(|| format!("The old run asked {before}, and the new one {after}.")),
        (only_old + only_new > 0).then(|| {
            let paired = count(pairs.len(), "case");
            format!("Both runs scored {paired}. Left out are {only_old} of the old run and {only_new} of the new.")
        }),
        (relabelled > 0).then(|| format!("The right tool is another in {}.", count(relabelled, "case"))),
    ];
    notes.into_iter().flatten().collect()
}
