//! Tool names that several servers of one client share.

use std::collections::BTreeSet;

use mcpgrill_core::check::Setting;
use mcpgrill_core::report::{CheckResult, Report};
use mcpgrill_core::target::Target;

use crate::prelude::*;

/// It spans servers, so it is outside the catalogue, and [`add_name_collisions`] judges it.
pub const NAMES_DISTINCT: Check = Check {
    id: "lint/names-distinct-across-servers",
    title: "No other server of the same client has a tool of the same name",
    clauses: &[advice(V2024_11_05)],
    sends: "Nothing; it compares the tools of the servers in one client configuration.",
    passes: "Each name belongs to one server.",
    fix: "Begin the names with what they act on, since some clients keep only one tool of each name.",
    ..CHECK
};

/// Adds results to each finished report of the servers in one client configuration. A lone report gets none.
pub fn add_name_collisions(reports: &mut [Report]) {
    let names = |report: &Report| -> BTreeSet<String> {
        report.surface.iter().flat_map(|surface| &surface.tools).map(|tool| tool.name().to_owned()).collect()
    };
    let servers: Vec<_> = reports.iter().map(|report| (report.target.clone(), names(report))).collect();
    for (index, report) in reports.iter_mut().enumerate() {
        let Some(&revision) = report.revisions.last().filter(|_| servers.len() > 1) else { continue };
        let mut tally = Tally::default();
        tally.record(Ok(()));
        for (_, (server, theirs)) in servers.iter().enumerate().filter(|(other, _)| *other != index) {
            for name in theirs.intersection(&servers[index].1) {
                tally.about(name, Err(Stop::fail("a name of its own", format!("{server} has this tool too"))));
            }
        }
        let setting = Setting { target: &Target::default(), revision, transport: report.transport };
        let results = tally.results(&NAMES_DISTINCT, &setting).into_iter();
        report.results.extend(results.map(|result| CheckResult { repeat: None, ..result }));
        report.results.sort_by(|a, b| a.key().cmp(&b.key()));
    }
}

#[cfg(test)]
mod tests {
    use mcpgrill_core::report::{Kind, Status};
    use mcpgrill_protocol::surface::{Surface, Tool};

    use super::*;

    fn report(server: &str, tools: &[&str]) -> Report {
        let tools = tools.iter().map(|name| Tool(json!({"name": name}))).collect();
        let begun = Report { target: server.to_owned(), ..Target::default().begin_report(Kind::Check) };
        Report { revisions: vec![V2025_11_25], surface: Some(Surface { tools, ..Surface::default() }), ..begun }
    }

    #[test]
    fn only_a_shared_name_is_reported_and_on_both_sides() {
        let mut reports = [report("a", &["search", "ship"]), report("b", &["search"]), report("c", &["pay"])];
        add_name_collisions(&mut reports);
        let outcome = |report: &Report| report.results.iter().map(|r| (r.status, r.found.clone())).collect::<Vec<_>>();
        assert_eq!(outcome(&reports[0]), [(Status::Fail, Some("b has this tool too".to_owned()))]);
        assert_eq!(reports[1].results[0].subject.as_deref(), Some("search"));
        assert_eq!(outcome(&reports[2]), [(Status::Pass, None)]);
    }
}
