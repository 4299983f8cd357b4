//! The order in which checks run.

use mcpgrill_core::check::{Check, Need};

/// The phases of a revision, from the gentlest on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Together,
    Alone,
    Destructive,
}

impl Phase {
    pub fn of(check: &Check) -> Self {
        let phase = |need: &Need| match need {
            Need::Expendable => Self::Destructive,
            Need::Alone => Self::Alone,
            _ => Self::Together,
        };
        check.needs.iter().map(phase).max().unwrap_or(Self::Together)
    }
}

/// Checks that may run side by side, in the order in which they start.
#[derive(Debug)]
pub(crate) struct Group(Vec<&'static Check>);

impl Group {
    pub fn of_one(check: &'static Check) -> Self {
        Self(vec![check])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Lets `checks`, which were taken, run again before the rest.
    pub fn put_back(&mut self, checks: Vec<&'static Check>) {
        self.0.splice(..0, checks);
    }

    /// Takes the first check that waits for none in the group and for none that is `running`.
    pub fn take_ready(&mut self, running: &[&'static Check]) -> Option<&'static Check> {
        let is_pending = |id| self.0.iter().chain(running).any(|other| other.id == id);
        let ready = self.0.iter().position(|check| !prerequisites(check).any(is_pending));
        // Checks that wait for each other must still run.
        let index = ready.or((running.is_empty() && !self.is_empty()).then_some(0))?;
        Some(self.0.remove(index))
    }
}

/// The ids of the checks whose failure would leave `check` untested.
pub(crate) fn prerequisites(check: &Check) -> impl Iterator<Item = &'static str> {
    check.needs.iter().filter_map(|need| if let Need::Passed(id) = need { Some(*id) } else { None })
}

/// One group of all that can run together, and then a group for each other check, after its prerequisites.
pub(crate) fn groups(checks: &[&'static Check]) -> Vec<Group> {
    let mut by_phase = checks.to_vec();
    by_phase.sort_by_key(|check| Phase::of(check));
    let (mut waiting, mut together, mut alone) = (Group(by_phase), Vec::new(), Vec::<&Check>::new());
    while let Some(check) = waiting.take_ready(&[]) {
        let follows_a_loner = prerequisites(check).any(|id| alone.iter().any(|loner| loner.id == id));
        if Phase::of(check) == Phase::Together && !follows_a_loner { together.push(check) } else { alone.push(check) }
    }
    [Group(together)].into_iter().chain(alone.into_iter().map(Group::of_one)).collect()
}

#[cfg(test)]
mod tests {
    use mcpgrill_core::check::CHECK;

    use super::*;

    const FATAL: Check = Check { id: "fatal", needs: &[Need::Expendable], ..CHECK };
    const AFTER_QUIET: Check = Check { id: "after quiet", needs: &[Need::Passed("quiet")], ..CHECK };
    const QUIET: Check = Check { id: "quiet", needs: &[Need::Alone], ..CHECK };
    const AFTER_PLAIN: Check = Check { id: "after plain", needs: &[Need::Passed("plain")], ..CHECK };
    const PLAIN: Check = Check { id: "plain", ..CHECK };

    #[test]
    fn gentle_checks_go_first_and_each_follows_its_prerequisites() {
        let groups = groups(&[&FATAL, &AFTER_QUIET, &QUIET, &AFTER_PLAIN, &PLAIN]);
        let ids: Vec<Vec<_>> = groups.iter().map(|group| group.0.iter().map(|check| check.id).collect()).collect();
        assert_eq!(ids, [vec!["plain", "after plain"], vec!["quiet"], vec!["after quiet"], vec!["fatal"]]);
    }

    #[test]
    fn a_check_waits_while_its_prerequisite_runs() {
        let mut group = Group::of_one(&AFTER_PLAIN);
        assert!(group.take_ready(&[&PLAIN]).is_none());
        assert!(group.take_ready(&[&QUIET]).is_some());
    }
}
