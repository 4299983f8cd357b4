//! When a rule applies: the `when` of a profile.

mod call;
mod list;
mod server;
mod tool;

use mcpgrill_protocol::Transport;
use serde::Deserialize;

use crate::causes::{self, Cause};
use crate::observed::Observed;
use crate::offered::Offered;
use crate::pattern::{MetaSchema, Pattern, Shape};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    Always,
    LoopbackAddress,
    Transport(Transport),
    /// The URL's path ends in `/mcp` or `/sse`, and the server speaks the other transport.
    TransportAgainstPath,
    StartSlowerThan(f64),
    ToolsUndeclared,
    InstructionsLongerThan(usize),
    MorePagesThan(usize),
    MoreListedThan(usize),
    /// Counted over all servers.
    MoreToolsThan(usize),
    ListTokensOver(usize),
    ApiKey,
    NoUserGrant,
    NoS256,
    NoRegistration,

    AfterPage(usize),
    /// Counted over all servers.
    AfterTool(usize),
    ListedTwice,
    NameUsedEarlier,
    NameUsedLater,
    NameInOtherServer,

    NameMatches(Pattern),
    NameLongerThan(usize),
    NameWithServerLongerThan(usize),
    DescriptionLongerThan(usize),
    ToolTokensOver(usize),
    /// Of the definition as the server listed it.
    DefinitionBreaks(Shape),
    NoReadOnlyHint,
    /// The tool is meant for an app's own user interface.
    HiddenFromModel,
    RootNotObject,
    NoProperties,
    SchemaBreaks(Shape),
    InvalidIn(MetaSchema),
    /// As `InvalidIn`, but a schema that names another dialect passes.
    InvalidByDefaultIn(MetaSchema),
    SchemaLargerThan(usize),
    ArgumentNameMatches(Pattern),
    BooleanArgument,
    ReferenceArgument,
    RequiredNull,
    RootKeyword(Vec<String>),
    RootDescription,
    KeywordOutside(Vec<String>),
    ArrayWithoutItems,
    /// As `ArrayWithoutItems`, but a list of types passes.
    PlainArrayWithoutItems,
    BooleanSchema,
    UnknownType,
    UntypedDescription,
    UntypedValues,
    BrokenReference,
    RecursiveReference,

    CallSlowerThan(f64),
    ResultLongerThan(usize),
    BlockLongerThan(usize),
    BlockOutside(Vec<String>),
    OnlyStructured,
    TextBesideStructured,
    StructuredMissing,
}

/// Something that a condition found in one server: in the tool at this index of those given, or in the whole.
pub struct Found {
    pub server: usize,
    pub tool: Option<usize>,
    pub what: String,
}

impl Condition {
    /// `None` where the server asked for what the client does.
    pub fn cause(&self) -> Option<&'static Cause> {
        use Condition::*;
        Some(match self {
            HiddenFromModel => return None,
            Always | LoopbackAddress => &causes::REACHABLE,
            Transport(_) | TransportAgainstPath => &causes::TRANSPORT,
            StartSlowerThan(_) => &causes::START,
            ToolsUndeclared => &causes::DECLARED,
            InstructionsLongerThan(_) | DescriptionLongerThan(_) => &causes::DESCRIPTION,
            MorePagesThan(_) | AfterPage(_) => &causes::ONE_PAGE,
            MoreListedThan(_) | MoreToolsThan(_) | ListTokensOver(_) | AfterTool(_) => &causes::TOOL_COUNT,
            ApiKey | NoUserGrant | NoS256 | NoRegistration => &causes::SIGN_IN,
            ListedTwice | NameUsedEarlier | NameUsedLater | NameInOtherServer => &causes::NAMES_DISTINCT,
            NameMatches(_) | NameLongerThan(_) | NameWithServerLongerThan(_) => &causes::TOOL_NAME,
            ToolTokensOver(_) | SchemaLargerThan(_) => &causes::SCHEMA_SIZE,
            DefinitionBreaks(_) | RootNotObject | NoProperties => &causes::DEFINITION,
            NoReadOnlyHint => &causes::READ_ONLY,
            SchemaBreaks(_) | InvalidIn(_) | InvalidByDefaultIn(_) | UnknownType => &causes::SCHEMA_VALID,
            ArgumentNameMatches(_) => &causes::ARGUMENT_NAME,
            BooleanArgument | BooleanSchema | UntypedDescription | UntypedValues => &causes::TYPES_STATED,
            ReferenceArgument | BrokenReference | RecursiveReference => &causes::REFERENCES,
            RequiredNull => &causes::NULL_ARGUMENT,
            RootKeyword(_) => &causes::ROOT_PLAIN,
            RootDescription | KeywordOutside(_) => &causes::KEYWORDS,
            ArrayWithoutItems | PlainArrayWithoutItems => &causes::ARRAY_ITEMS,
            CallSlowerThan(_) => &causes::CALL_TIME,
            ResultLongerThan(_) | BlockLongerThan(_) => &causes::RESULT_SIZE,
            BlockOutside(_) | OnlyStructured | TextBesideStructured | StructuredMissing => &causes::RESULT_FORM,
        })
    }

    /// `tools` are those that the client has kept so far. No subschema under a `skipped` keyword is looked at.
    pub fn find(&self, servers: &[Observed], tools: &[&mut Offered], skipped: &[String]) -> Vec<Found> {
        let whole = servers.iter().enumerate().filter(|(_, server)| !server.surface.tools.is_empty());
        let whole = whole.filter_map(|(index, server)| {
            Some(Found { server: index, tool: None, what: server::find(self, server, tools)? })
        });
        let mut found: Vec<_> = whole.collect();
        let among_others = list::find(self, servers, tools);
        let each = among_others.unwrap_or_else(|| {
            let alone = |tool: &Offered| match self.cause().map(|cause| cause.scope) {
                Some(causes::Scope::Tool) | None => tool::find(self, &servers[tool.server], tool, skipped),
                Some(causes::Scope::Call) => {
                    call::find(self, servers[tool.server].calls.get(tool.listed.name())?, tool)
                }
                Some(_) => None,
            };
            tools.iter().enumerate().filter_map(|(index, tool)| Some((index, alone(tool)?))).collect()
        });
        found.extend(each.into_iter().map(|(index, what)| Found {
            server: tools[index].server,
            tool: Some(index),
            what,
        }));
        found
    }
}

/// Says so if `figure` is over `most`.
fn over(figure: usize, most: usize, say: impl FnOnce(usize) -> String) -> Option<String> {
    (figure > most).then(|| say(figure))
}
