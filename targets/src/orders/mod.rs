//! The application: a small order desk.

pub mod completion;
pub mod desk;
pub mod documents;
pub mod exports;
pub mod interactive;
pub mod notes;
pub mod prompts;
pub mod receipts;
pub mod resources;
pub mod season;
pub mod store;
pub mod tool;

pub use tool::Tool;

pub const INSTRUCTIONS: &str = "Look up, create and export a shop's orders. Order ids look like ORD-00000001.";

#[derive(Debug, Default)]
pub struct Orders {
    pub store: store::Store,
    pub exports: exports::Exports,
    pub notes: notes::Notes,
    pub season: season::Season,
}

pub fn tools() -> Vec<Tool> {
    [desk::tools(), documents::tools(), exports::tools(), interactive::tools(), season::tools()].concat()
}
