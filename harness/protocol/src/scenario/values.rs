//! The names of a scenario's placeholders, and their values in one pass.

use serde_json::Value;

use crate::text;

/// Where a placeholder's value is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot(usize);

impl Slot {
    pub(super) const MARKER: Self = Self(0);
    const SCRATCH: Self = Self(1);
}

/// Gives the value of `${NAME}`, or says why there is none.
type Environment<'a> = &'a dyn Fn(&str) -> Result<String, String>;

/// The placeholders that are known at some point of a scenario, while it is read.
pub struct Scope<'a> {
    names: Vec<String>,
    pub(super) environment: Environment<'a>,
}

impl<'a> Scope<'a> {
    pub fn new(environment: Environment<'a>) -> Self {
        Self { names: vec!["unique".to_owned(), "scratch".to_owned()], environment }
    }

    /// The slot of a column or capture. A name that is declared again keeps its slot.
    pub fn declare(&mut self, name: &str) -> Result<Slot, String> {
        match self.find(name) {
            Some(Slot::MARKER | Slot::SCRATCH) => Err(format!("{{{name}}} is mcpgrill's own; choose another name")),
            Some(slot) => Ok(slot),
            None => {
                self.names.push(name.to_owned());
                Ok(Slot(self.names.len() - 1))
            }
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<Slot> {
        self.names.iter().position(|known| known == name).map(Slot)
    }

    pub(super) fn unknown(&self, name: &str) -> String {
        let known = || self.names.iter().map(String::as_str);
        let advice = match known().find(|it| it.eq_ignore_ascii_case(name)).or_else(|| text::nearest(name, known())) {
            Some(near) => format!("did you mean {{{near}}}?"),
            None => format!("there are {{{}}}, and {{{{ is a literal brace", self.names.join("}, {")),
        };
        format!("{{{name}}} is neither a column nor captured by an earlier step; {advice}")
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Held {
    Json(Value),
    /// A cell, or a piece of prose. Where it is used decides its type.
    Untyped(String),
}

/// All that one pass through a scenario remembers.
#[derive(Debug, Clone, Default)]
pub struct Values(Vec<Option<Held>>);

impl Values {
    /// Sets what `{unique}` stands for, until it is set again.
    pub fn set_marker(&mut self, marker: &str) {
        self.set(Slot::MARKER, Held::Json(marker.into()));
    }

    /// Sets `{scratch}` to the folder of a launched server.
    pub fn set_scratch(&mut self, folder: &str) {
        self.set(Slot::SCRATCH, Held::Json(folder.into()));
    }

    pub fn set_cell(&mut self, slot: Slot, text: &str) {
        self.set(slot, Held::Untyped(text.to_owned()));
    }

    pub(super) fn set(&mut self, Slot(index): Slot, held: Held) {
        if self.0.len() <= index {
            self.0.resize(index + 1, None);
        }
        self.0[index] = Some(held);
    }

    pub(super) fn get(&self, Slot(index): Slot) -> Option<&Held> {
        self.0.get(index)?.as_ref()
    }
}
