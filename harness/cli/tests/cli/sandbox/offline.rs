//! Tools whose back end is out of reach.

use super::lacks_sandbox;
use crate::support::{Folder, statuses};

#[test]
fn a_tool_that_waits_for_its_back_end_keeps_no_other_from_being_called() {
    if lacks_sandbox() {
        return;
    }
    let folder = Folder::new();
    folder.write("library.py", include_str!("library.py"));
    let flags = "--sandbox --revision 2025-11-25 --timeout 3s --only 'offline/*' --json -";
    let report = folder.run(&format!("check {flags} -- python3 library.py offline")).exits(0).json();
    assert_eq!(report["called"], serde_json::json!(["hangs", "says_so", "shows_trace"]));
    assert_eq!(statuses(&report, "offline/fails-readably"), ["fail", "pass", "fail"]);
}
