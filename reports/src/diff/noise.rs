//! Whether two evaluations differ by more than a model's own randomness.

/// Past this many attempts the exact sums would take seconds.
const MOST_ATTEMPTS: u64 = 40_000;

/// How often one case was right in one run, and in how many attempts.
pub type Tally = (u64, u64);

/// The chance of a change this large, either way, if the runs differed in nothing: the exact Mantel-Haenszel test.
///
/// If they did not, each case's right attempts would fall among its attempts of both runs at random. With one attempt
/// at each case this is McNemar's exact test. `None` if there are too many attempts.
pub fn chance(cases: &[[Tally; 2]]) -> Option<f64> {
    if cases.iter().flatten().fold(0, |sum: u64, (_, all)| sum.saturating_add(*all)) > MOST_ATTEMPTS {
        return None;
    }
    // Of the new run's right attempts, above the fewest that it could have had.
    let (mut chances, mut seen) = (vec![1.0], 0);
    for &[(old_right, old_all), (new_right, new_all)] in cases {
        let (old_right, new_right) = (old_right.min(old_all), new_right.min(new_all));
        let fewest = (old_right + new_right).saturating_sub(old_all);
        chances = of_the_sum(&chances, &hypergeometric(old_right + new_right, old_all, new_all));
        seen += (new_right - fewest) as usize;
    }
    let tails = [&chances[..=seen], &chances[seen..]].map(|tail| tail.iter().sum::<f64>());
    Some((2.0 * tails[0].min(tails[1])).min(1.0))
}

/// The chance of each number of the `right` attempts that could be the new run's, from the fewest up.
fn hypergeometric(right: u64, old_all: u64, new_all: u64) -> Vec<f64> {
    let mut logarithms = vec![0.0];
    for new in right.saturating_sub(old_all)..right.min(new_all) {
        let ratio = ((right - new) * (new_all - new)) as f64 / ((new + 1) * (old_all + new + 1 - right)) as f64;
        logarithms.push(logarithms[logarithms.len() - 1] + ratio.ln());
    }
    let peak = logarithms.iter().copied().fold(0.0, f64::max);
    let weights = Vec::from_iter(logarithms.iter().map(|it| (it - peak).exp()));
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

fn of_the_sum(a: &[f64], b: &[f64]) -> Vec<f64> {
    let mut chances = vec![0.0; a.len() + b.len() - 1];
    for (shift, factor) in b.iter().enumerate() {
        chances[shift..].iter_mut().zip(a).for_each(|(sum, chance)| *sum += factor * chance);
    }
    chances
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_chance(cases: &[[Tally; 2]], expected: f64) {
        let found = chance(cases).unwrap();
        assert!((found - expected).abs() < 1e-12, "{found}");
    }

    #[test]
    fn single_attempts_are_tosses_of_a_coin_where_they_differ() {
        let (lost, gained, kept) = ([(1, 1), (0, 1)], [(0, 1), (1, 1)], [(1, 1), (1, 1)]);
        assert_chance(&[vec![lost; 6], vec![kept; 24]].concat(), 2.0 / 64.0);
        assert_chance(&[vec![lost; 8], vec![gained; 1]].concat(), 2.0 * 10.0 / 512.0);
        assert_chance(&[lost, gained], 1.0);
        assert_chance(&[], 1.0);
    }

    #[test]
    fn one_case_with_repeats_is_fisher_s_exact_test() {
        assert_chance(&[[(5, 5), (0, 5)]], 2.0 / 252.0);
        assert_chance(&[[(1, 4), (3, 4)]], 2.0 * 17.0 / 70.0);
        assert_chance(&[[(2, 2), (1, 4)]], 2.0 * 4.0 / 20.0);
    }

    #[test]
    fn the_counts_of_a_damaged_report_do_no_harm() {
        assert_chance(&[[(9, 1), (9, 0)]], 1.0);
        assert_eq!(chance(&[[(0, u64::MAX), (0, u64::MAX)]]), None);
    }
}
