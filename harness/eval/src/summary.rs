//! From the attempts at all cases to the report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::check::Setting;
use mcpgrill_core::config::eval::Case;
use mcpgrill_core::report::eval::{CaseReport, Confusion, Details, EvalReport, Outcome};
use mcpgrill_core::report::{Report, Status};
use mcpgrill_core::scrub::Scrubber;
use mcpgrill_protocol::words::count;

use crate::attempt::Attempt;
use crate::offer::Offer;
use crate::plan::{Plan, Setup};
use crate::{checks, digest, figures};

const ID_BYTES: usize = 8;
const NAME_BYTES: usize = 1000;
const DESCRIPTION_BYTES: usize = 2000;

/// A run that has ended.
pub(crate) struct Finished<'a> {
    pub setup: &'a Setup<'a>,
    pub plan: &'a Plan,
    pub offer: &'a Offer,
    pub setting: Setting<'a>,
    /// For each case, those that ended.
    pub attempts: Vec<Vec<Attempt>>,
}

impl Finished<'_> {
    pub fn fill_in(&self, report: &mut Report) {
        let eval = self.eval();
        for case in &eval.cases {
            let judged = case.counts.arguments_judged > 0;
            report.results.extend(case.details.iter().flat_map(|it| checks::of_case(it, judged, &self.setting)));
        }
        report.obstacles.extend(self.obstacles());
        for threshold in &self.plan.cases.thresholds {
            let Some(result) = checks::of_threshold(threshold, &eval, report.partial, &self.setting) else { continue };
            if result.status == Status::Untested && report.obstacles.is_empty() && !report.partial {
                report.obstacles.push(format!("{threshold}: {}", result.reason.as_deref().unwrap_or_default()));
            }
            report.results.push(result);
        }
        let words = Vec::from_iter(self.plan.words.iter().map(|word| self.scrubber().text(word)));
        let repeat = self.setting.target.repeat_command("eval", &Vec::from_iter(words.iter().map(String::as_str)));
        report.results.iter_mut().flat_map(|result| &mut result.repeat).for_each(|it| it.clone_from(&repeat));

        let (model, usage) = (self.setup.model, self.setup.model.usage());
        report.notes.extend(self.withheld().into_iter().chain(model.cache_problem.take()));
        let spent =
            [("tokens_spent", usage.spent), ("answers", usage.fresh_answers), ("cached_answers", usage.cached_answers)];
        report.run.figures.extend(spent.map(|(name, figure)| (name.to_owned(), figure.into())));
        report.eval = Some(eval);
    }

    fn scrubber(&self) -> &Scrubber {
        &self.setting.target.scrubber
    }

    fn cases(&self) -> impl Iterator<Item = (&Case, &[Attempt])> {
        self.plan.cases.all.iter().zip(self.attempts.iter().map(Vec::as_slice)).filter(|(_, all)| !all.is_empty())
    }

    fn is_shown(&self, case: &Case) -> bool {
        self.plan.shows_held_out || !case.is_held_out
    }

    fn shown_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.cases().filter(|(case, _)| self.is_shown(case)).flat_map(|(_, attempts)| attempts)
    }

    fn eval(&self) -> EvalReport {
        let mut cases: Vec<_> = self.cases().map(|(case, attempts)| self.case(case, attempts)).collect();
        // In the file's order, the counts would tell which held-out case fails.
        cases.sort_by_key(|case| case.details.is_none().then(|| case.id.clone()));
        let counts = |held_out| Vec::from_iter(cases.iter().filter(|it| it.held_out == held_out).map(|it| it.counts));
        let (model, confusions) = (self.setup.model, self.confusions());
        let confused = confusions.iter().flat_map(|it| it.expected.iter().chain(&it.chosen));
        let description = |tool: &String| {
            let text = self.offer.function(tool)?.description.as_bytes();
            Some((tool.clone(), self.scrubber().excerpt(text, DESCRIPTION_BYTES)))
        };
        EvalReport {
            model: model.settings.name.clone(),
            api: model.api().to_string(),
            endpoint: self.scrubber().text(model.settings.address.shown()),
            client: self.setup.client.as_ref().map(|(name, _)| name.clone()),
            temperature: model.settings.temperature,
            repeat: self.plan.repeat,
            figures: figures::of(&counts(false)),
            held_out: Some(counts(true)).filter(|counts| !counts.is_empty()).map(|counts| figures::of(&counts)),
            tokens: model.usage().tokens,
            model_labelled: self.cases().filter(|(case, _)| case.is_model_labelled).count(),
            stood_in: self.shown_attempts().flat_map(|attempt| attempt.stood_in.clone()).collect(),
            descriptions: confused.filter_map(description).collect(),
            confusions,
            cases,
        }
    }

    fn case(&self, case: &Case, attempts: &[Attempt]) -> CaseReport {
        let steps = Vec::from_iter(case.steps.iter().map(|step| step.tools.join(" or ")));
        let expected = steps.join(if case.is_in_any_order { ", and " } else { ", then " });
        CaseReport {
            id: digest::of(&self.scrubber().text(&case.name), ID_BYTES),
            held_out: case.is_held_out,
            counts: attempts.iter().map(|attempt| attempt.counts).sum(),
            details: self.is_shown(case).then(|| Details {
                name: self.scrubber().excerpt(case.name.as_bytes(), NAME_BYTES),
                line: case.line,
                expected: if steps.is_empty() { "no tool".to_owned() } else { self.scrubber().text(&expected) },
                attempts: attempts.iter().map(|attempt| attempt.report.clone()).collect(),
            }),
        }
    }

    fn confusions(&self) -> Vec<Confusion> {
        let shown = |name: &String| self.scrubber().excerpt(name.as_bytes(), NAME_BYTES);
        let mut counts = BTreeMap::new();
        for miss in self.shown_attempts().flat_map(|attempt| &attempt.miss) {
            *counts.entry((miss.expected.iter().map(shown).collect(), miss.chosen.as_ref().map(shown))).or_default() +=
                1;
        }
        let mut all =
            Vec::from_iter(counts.into_iter().map(|((expected, chosen), count)| Confusion { expected, chosen, count }));
        all.sort_by_key(|confusion| Reverse(confusion.count));
        all
    }

    /// One for each reason why attempts were not tested.
    fn obstacles(&self) -> Vec<String> {
        let mut counts = BTreeMap::new();
        for attempt in self.attempts.iter().flatten().filter(|it| it.report.outcome == Outcome::Untested) {
            *counts.entry(attempt.report.reason.as_deref().unwrap_or_default()).or_insert(0) += 1;
        }
        let all = count(self.plan.cases.all.len() * self.plan.repeat, "attempt");
        counts.into_iter().map(|(reason, number)| format!("{number} of {all} went untested: {reason}")).collect()
    }

    fn withheld(&self) -> Option<String> {
        let right = self.plan.cases.all.iter().flat_map(|case| &case.steps).flat_map(|step| &step.tools);
        let lost = BTreeSet::from_iter(right.filter(|tool| self.offer.withheld.contains(*tool)).map(String::as_str));
        let (client, _) = self.setup.client.as_ref().filter(|_| !lost.is_empty())?;
        Some(format!("{client} keeps {} from its model, which so cannot pick it", Vec::from_iter(lost).join(", ")))
    }
}
