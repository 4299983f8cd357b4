//! Whose fault a failure is: the SDK's, if the least server on that SDK fails the same check in the same way.

mod marks;
mod stock;
#[cfg(test)]
mod tests;
mod way;

use std::collections::BTreeSet;

pub use marks::{Marks, observe};
use mcpgrill_core::report::{CheckResult, Owner, Report, Sdk, Status};
use stock::Release;
pub use way::way;

use crate::causes::{is_outage, last_error};

/// Names the SDK in `report` if `marks` are those of one, and lays that SDK's stock failures on it.
pub fn attribute(report: &mut Report, marks: &Marks) {
    attribute_among(stock::releases(), report, marks);
}

fn attribute_among(releases: &[Release], report: &mut Report, marks: &Marks) {
    let alike = closest(releases, report, marks);
    let (Some(oldest), Some(newest)) = (alike.first(), alike.last()) else { return };
    let versions = match oldest.version == newest.version {
        true => newest.version.to_owned(),
        false => format!("{} to {}", oldest.version, newest.version),
    };
    let sdk = Sdk { name: newest.sdk.to_owned(), versions };
    for failure in report.results.iter_mut().filter(|result| result.status == Status::Fail) {
        let way = way(failure);
        if let Some(setting) = alike.iter().rev().find_map(|release| release.setting_for(&failure.id)) {
            failure.fix = Some(setting.to_owned());
        } else if let Some(stock) = alike.iter().rev().find_map(|release| release.failure(&failure.id, &way)) {
            failure.owner = Some(Owner::Sdk);
            failure.fixed_in = stock.fixed_in.map(str::to_owned);
            failure.fix = Some(match stock.fixed_in {
                Some(version) => format!("Upgrade to {} {version} or later.", sdk.title()),
                None => format!("No known release fixes it. In the SDK: {}", failure.fix.take().unwrap_or_default()),
            });
        } else if is_a_known_race(releases, failure, marks) {
            failure.owner = Some(Owner::Sdk);
            failure.fix = Some(format!("It is a race in the SDK. Try the newest {}.", sdk.title()));
        }
    }
    report.sdk = Some(sdk);
}

/// A race strikes in another check at each run, and a recording may miss it. So it is known by the error that ended a
/// stock server with the same dispatcher.
fn is_a_known_race(releases: &[Release], failure: &CheckResult, marks: &Marks) -> bool {
    let Some(error) = last_error(failure).filter(|_| is_outage(failure)) else { return false };
    releases.iter().any(|release| marks::distance(marks, &release.marks).is_some() && release.died_of(&error))
}

/// The releases of one SDK that the server is most like, oldest first: by its marks, and then by what it fails.
fn closest<'a>(releases: &'a [Release<'a>], report: &Report, marks: &Marks) -> Vec<&'a Release<'a>> {
    let failed: BTreeSet<_> = report.failures().map(|failure| (failure.id.as_str(), way(failure))).collect();
    let passes = |id: &str| {
        let statuses = report.results.iter().filter(|result| result.id == id).map(|result| result.status);
        statuses.min() == Some(Status::Pass)
    };
    let differences = |release: &Release| {
        let unexplained = failed.iter().filter(|(id, way)| release.failure(id, way).is_none()).count();
        unexplained + release.failures.iter().filter(|stock| passes(stock.id)).count()
    };
    let on_this_wire = releases.iter().filter(|release| release.transport == report.transport.to_string());
    let scored = on_this_wire.filter_map(|it| Some(((marks::distance(marks, &it.marks)?, differences(it)), it)));
    let scored: Vec<_> = scored.collect();
    let Some((least, best)) = scored.iter().min_by_key(|(score, _)| score) else { return Vec::new() };
    scored.iter().filter(|(score, it)| score == least && it.sdk == best.sdk).map(|(_, release)| *release).collect()
}
