//! The one thing that would let the next review test most.

use mcpgrill_core::report::Report;
use mcpgrill_core::sandbox;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::tool_policy::Access;

pub fn of(report: &Report, target: &Target) -> Option<String> {
    let tools = &report.surface.as_ref()?.tools;
    let policy = target.tool_policy(tools);
    let uncalled = tools.iter().find(|tool| policy.may_fuzz(tool.name()) && !is_called(report, tool)).map(Tool::name);
    let stuck = uncalled.or(report.tools_that_never_succeeded().next()).filter(|_| report.filters.is_empty());
    let has_locked_tools = !locked_tools(report, target).is_empty();
    let has_a_file = target.invocation.first().is_some_and(|flag| flag == "--target");
    let file = if has_a_file { "the target file" } else { "the file that `mcpgrill init` writes" };
    let step = if has_locked_tools && target.is_launched() && sandbox::IS_SUPPORTED {
        "add --sandbox, to call every tool where it can do no harm".to_owned()
    } else if has_locked_tools {
        "name the tools that are safe to call with made-up arguments: --allow-tool NAME".to_owned()
    } else if let Some(tool) = stuck {
        format!("give arguments with which {tool} works, under [fuzz.examples] in {file}")
    } else if target.probes.is_empty() {
        format!("add probes and promises to {file}, to let more checks run")
    } else {
        "`mcpgrill fuzz` searches longer, and `mcpgrill check` grades every revision".to_owned()
    };
    Some(step)
}

/// The tools that are not called only because nothing says that they are safe.
pub fn locked_tools<'a>(report: &'a Report, target: &Target) -> Vec<&'a Tool> {
    let tools = report.surface.as_ref().map_or(&[][..], |surface| &surface.tools);
    let policy = target.tool_policy(tools);
    tools.iter().filter(|tool| policy.access(tool.name()) == Access::Unknown && !is_called(report, tool)).collect()
}

fn is_called(report: &Report, tool: &Tool) -> bool {
    report.called.iter().any(|called| called.contains(tool.name()))
}
