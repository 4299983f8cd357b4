//! The four paged lists.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Listing {
    pub method: &'static str,
    /// The member of the result that holds the items.
    pub member: &'static str,
    pub capability: &'static str,
    /// The member of an item that names it.
    pub key: &'static str,
}

impl Listing {
    pub const TOOLS: Self = Self { method: "tools/list", member: "tools", capability: "tools", key: "name" };
    pub const PROMPTS: Self = Self { method: "prompts/list", member: "prompts", capability: "prompts", key: "name" };
    pub const RESOURCES: Self =
        Self { method: "resources/list", member: "resources", capability: "resources", key: "uri" };
    pub const TEMPLATES: Self = Self {
        method: "resources/templates/list",
        member: "resourceTemplates",
        capability: "resources",
        key: "uriTemplate",
    };
    pub const ALL: [Self; 4] = [Self::TOOLS, Self::PROMPTS, Self::RESOURCES, Self::TEMPLATES];

    /// What to say of a list that was not read to its end.
    pub fn cut_short(self) -> String {
        format!("{} was cut short (--max-pages, --max-message-mib and --timeout raise the limits)", self.method)
    }
}
