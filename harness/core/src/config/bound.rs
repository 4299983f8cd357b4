//! The syntax that all thresholds share: `[SCOPE:]MEASURE`, one of `<`, `<=`, `>` and `>=`, and a limit.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Bound {
    limit: f64,
    is_lower: bool,
    is_inclusive: bool,
}

/// The scope, the measure's name, and the bound as it is written.
pub(super) fn split(threshold: &str) -> (Option<&str>, &str, &str) {
    let (subject, bound) = threshold.split_at(threshold.rfind(['<', '>']).unwrap_or(threshold.len()));
    let (scope, name) = subject.rsplit_once(':').map_or((None, subject), |(scope, name)| (Some(scope.trim()), name));
    (scope, name.trim(), bound)
}

pub(super) fn number(text: &str) -> Option<f64> {
    text.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0)
}

impl Bound {
    /// `None` if it points the other way, or `limit` cannot read what follows the sign.
    pub fn read(written: &str, is_lower: bool, limit: impl Fn(&str) -> Option<f64>) -> Option<Self> {
        let rest = written.strip_prefix(if is_lower { '>' } else { '<' })?;
        let (text, is_inclusive) = rest.strip_prefix('=').map_or((rest, false), |text| (text, true));
        Some(Self { limit: limit(text.trim())?, is_lower, is_inclusive })
    }

    pub fn holds_for(self, figure: f64) -> bool {
        let is_within = if self.is_lower { figure > self.limit } else { figure < self.limit };
        is_within || (self.is_inclusive && figure == self.limit)
    }
}
