//! What must be so before a check can run.

use mcpgrill_protocol::surface::Surface;

use super::{Cx, Stop, Verdict};
use crate::target::Target;

#[derive(Debug, Clone, Copy)]
pub enum Need {
    /// The server declares this capability, such as `resources.subscribe`. Otherwise the check does not apply.
    Capability(&'static str),
    /// The server does not declare it. Otherwise the check does not apply.
    NoCapability(&'static str),
    /// The target file states a promise. Otherwise the check is untested, and `hint` says what to add.
    /// A stated promise that stays untested ends the run with exit code 3.
    Promise { stated: fn(&Target) -> bool, hint: &'static str },
    /// Nothing else runs meanwhile: the check judges silence, order or timing, or changes the shared session.
    Alone,
    /// The input might kill a server, so it goes only to one that may be killed. Such a check also runs alone.
    Expendable,
    /// That check did not fail. It keeps one cause from being reported twice.
    Passed(&'static str),
}

impl Need {
    pub fn check(&self, cx: &Cx) -> Verdict {
        match *self {
            Self::Promise { stated, hint } if !stated(cx.target()) => Err(Stop::untested(hint)),
            Self::Expendable if !cx.target().is_expendable() => Err(Stop::untested(
                "this input might kill the server: let mcpgrill launch it, or pass --allow-destructive",
            )),
            _ => self.check_capability(cx.surface()),
        }
    }

    pub fn check_capability(&self, surface: &Surface) -> Verdict {
        match *self {
            Self::Capability(path) if !surface.declares(path) => {
                Err(Stop::not_applicable(format!("the server does not declare {path}")))
            }
            Self::NoCapability(path) if surface.declares(path) => {
                Err(Stop::not_applicable(format!("the server declares {path}")))
            }
            _ => Ok(()),
        }
    }
}
