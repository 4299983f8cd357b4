//! From the counts of cases to figures with intervals.

use mcpgrill_core::report::eval::{Counts, Figures, Measure};

/// The standard errors on each side of a 95% interval.
const Z: f64 = 1.959964;

pub(crate) fn of(cases: &[Counts]) -> Figures {
    let counts: Counts = cases.iter().copied().sum();
    let interval = |measure: Measure| {
        let fractions = Vec::from_iter(cases.iter().map(|case| measure.fraction(case)).filter(|it| it.1 > 0));
        Some((measure.member().to_owned(), interval(&fractions)?))
    };
    Figures {
        selection_accuracy: Measure::Selection.of(&counts),
        argument_accuracy: Measure::Arguments.of(&counts),
        invalid_call_rate: Measure::InvalidCalls.of(&counts),
        needless_calls_per_task: Measure::NeedlessCalls.of(&counts),
        mean_turns: Measure::Turns.of(&counts),
        calls_per_task: Measure::Calls.of(&counts),
        result_tokens_per_task: Measure::ResultTokens.of(&counts),
        intervals: Measure::ALL.into_iter().filter(|measure| measure.is_share()).filter_map(interval).collect(),
        counts,
    }
}

/// Wilson's interval for a share, from the part and the whole of each case.
///
/// Repeats of one case are alike, so they are worth fewer trials than they number. The variance between the cases
/// says how many: at least one for each case, and at most all.
fn interval(cases: &[(u64, u64)]) -> Option<[f64; 2]> {
    let cases = Vec::from_iter(cases.iter().map(|&(part, whole)| (part as f64, whole as f64)));
    let trials = cases.iter().map(|case| case.1).reduce(|a, b| a + b)?;
    let share = cases.iter().map(|case| case.0).sum::<f64>() / trials;
    let variance = cases.iter().map(|(part, whole)| (part - share * whole).powi(2)).sum::<f64>() / trials.powi(2);
    let spread = share * (1.0 - share);
    let worth = if spread == 0.0 { 0.0 } else { spread / variance }.clamp(cases.len() as f64, trials);
    let pull = Z * Z / worth;
    let (middle, half) = (share + pull / 2.0, (pull * (spread + pull / 4.0)).sqrt());
    Some([middle - half, middle + half].map(|end| (end / (1.0 + pull) * 1e4).round().abs() / 1e4))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(right: usize, wrong: usize, repeat: u64) -> Vec<(u64, u64)> {
        [vec![(repeat, repeat); right], vec![(0, repeat); wrong]].concat()
    }

    #[test]
    fn single_attempts_get_wilson_s_own_interval() {
        assert_eq!(interval(&cases(8, 2, 1)), Some([0.4902, 0.9433]));
        assert_eq!(interval(&cases(0, 10, 1)), Some([0.0, 0.2775]));
        assert_eq!(interval(&[]), None);
    }

    #[test]
    fn repeats_narrow_it_only_as_far_as_they_differ() {
        assert_eq!(interval(&cases(8, 2, 5)), interval(&cases(8, 2, 1)));
        assert_eq!(interval(&cases(10, 0, 5)), interval(&cases(10, 0, 1)));
        assert_eq!(interval(&[(4, 5); 10]), interval(&cases(40, 10, 1)));
    }
}
