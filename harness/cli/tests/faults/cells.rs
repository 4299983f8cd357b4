//! The revisions and transports in which a fault is tried.

use std::fmt;

use mcpgrill_core::check::Check;
use mcpgrill_protocol::{Revision, Transport};
use mcpgrill_targets::Fault;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell {
    pub revision: Revision,
    pub transport: Transport,
}

impl Cell {
    /// Newest first.
    pub fn all_on(transport: Transport) -> impl Iterator<Item = Self> {
        let revisions = Revision::ALL.into_iter().rev();
        let possible = revisions.filter(move |revision| !(revision.is_stateless() && transport == Transport::Sse));
        possible.map(move |revision| Self { revision, transport })
    }

    /// One cell for each clause of the rule in each kind of revision. Where the rule is a transport's own, or the
    /// fault names its transports, that is so on each of them.
    pub fn showing(fault: &Fault, check: &Check) -> Vec<Self> {
        let (revisions, transports): (Vec<&str>, Vec<&str>) =
            fault.only.iter().partition(|word| word.starts_with("20"));
        let allows = |named: &[&str], name| named.is_empty() || named.contains(&name);
        let on_each_transport = !transports.is_empty() || check.transports != Transport::ALL;
        let variety = |cell: &Self| {
            let is_of_the_wire = !check.transports.contains(&Transport::Stdio);
            let governing = if is_of_the_wire { cell.transport.governed_by(cell.revision) } else { cell.revision };
            let clause = check.clauses.iter().rposition(|clause| clause.since <= governing);
            (clause, cell.revision.is_stateless(), on_each_transport.then_some(cell.transport))
        };
        let mut cells: Vec<Self> = Vec::new();
        for cell in Transport::ALL.iter().flat_map(|transport| Self::all_on(*transport)) {
            let is_wanted = allows(&revisions, cell.revision.as_str()) && allows(&transports, cell.transport.as_str());
            let is_new = cells.iter().all(|known| variety(known) != variety(&cell));
            if is_wanted && is_new && check.applies(cell.revision, cell.transport) {
                cells.push(cell);
            }
        }
        cells
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.revision, self.transport)
    }
}
