//! What a rule can hold against a server. Each cause is one check, whichever clients it troubles.

#[derive(Debug, PartialEq, Eq)]
pub struct Cause {
    pub id: &'static str,
    pub title: &'static str,
    pub expected: &'static str,
    /// The edit that cures it for every client.
    pub fix: &'static str,
    pub scope: Scope,
}

/// What a cause is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Tool,
    Call,
    Server,
    SignIn,
    /// Nothing that an edit to the server would change.
    Circumstance,
}

macro_rules! causes {
    ($($name:ident: $scope:ident, $id:literal, $title:literal, $expected:literal, $fix:literal;)*) => {
        $(pub const $name: Cause =
            Cause { id: $id, title: $title, expected: $expected, fix: $fix, scope: Scope::$scope };)*
        pub const ALL: &[&Cause] = &[$(&$name),*];
    };
}

causes! {
    TOOL_NAME: Tool, "clients/tool-name", "A tool's name suits each client, with the prefix that it adds",
        "a short name of letters, digits and underscores",
        "Rename the tool: begin with a letter, use only A-Z, a-z, 0-9 and _, and stay within 40 characters.";
    NAMES_DISTINCT: Tool, "clients/names-distinct", "Tools' names still differ once a client has rewritten them",
        "a name of its own",
        "Rename one of the two, so that they differ in a letter or digit within their first 20 characters.";
    DEFINITION: Tool, "clients/tool-definition", "A tool's definition has the form that clients parse",
        "an inputSchema of type object, and members of the types that the specification gives",
        "Give inputSchema and outputSchema a root of \"type\": \"object\", give inputSchema `properties` even if it \
         is empty, and leave out members that are null.";
    SCHEMA_VALID: Tool, "clients/schema-valid", "An input schema is valid in the dialect that each client reads",
        "a schema that is valid as both draft-07 and 2020-12",
        "Use only the seven JSON types, one schema as `items`, a number as `exclusiveMinimum`, and a list of names \
         as `required`.";
    ARGUMENT_NAME: Tool, "clients/argument-name", "An argument's name is one that clients pass on",
        "a plain name that no client reserves",
        "Rename the argument: at most 64 of A-Z, a-z, 0-9 and _, and none of config, runtime, run_manager and \
         wait_for_previous.";
    ARRAY_ITEMS: Tool, "clients/array-items", "Every array in an input schema has `items`",
        "`items` beside \"type\": \"array\"",
        "Add `items` with the schema of an element; \"items\": {} allows any.";
    TYPES_STATED: Tool, "clients/types-stated", "Every value in an input schema states its type",
        "a schema object with a `type`",
        "Write an object with a `type`, or a list of types, also beside `enum` and in place of `true`.";
    ROOT_PLAIN: Tool, "clients/plain-root", "An input schema's root is one plain object",
        "no anyOf, oneOf, allOf, not or if at the root",
        "List every argument in the root's `properties`, say in the description which go together, and check that \
         in the tool. Or split the tool.";
    REFERENCES: Tool, "clients/references", "An input schema's references survive in each client",
        "no $ref that is broken, recursive, or all that an argument has",
        "Write the referenced schema in its place, and unroll a recursive one to the depth that callers need.";
    KEYWORDS: Tool, "clients/keywords-shown", "The model is shown all that an input schema says",
        "only keywords that every client passes on",
        "Keep the keywords, repeat defaults, formats and limits in each argument's description, and name them in \
         the error for a bad value.";
    SCHEMA_SIZE: Tool, "clients/tool-size", "A tool's definition is small enough to be passed on whole",
        "an input schema of at most 5,000 bytes",
        "Shorten the arguments' descriptions, move long guidance to the tool's description, or split the tool.";
    DESCRIPTION: Tool, "clients/description-length", "Descriptions and instructions are short enough to be read whole",
        "a text within each client's limit",
        "Stay within 4,096 characters, and put what matters most first.";
    NULL_ARGUMENT: Tool, "clients/required-null", "No required argument may be null",
        "an argument that is either optional or never null",
        "Take the argument out of `required`, and treat its absence as null.";
    READ_ONLY: Tool, "clients/read-only-hint", "Each tool says whether it only reads",
        "a readOnlyHint",
        "Set annotations.readOnlyHint on every tool.";
    ONE_PAGE: Server, "clients/one-page", "All tools are on the pages that each client reads",
        "every tool on the first page of tools/list",
        "Answer tools/list with all tools at once, and no nextCursor.";
    TOOL_COUNT: Server, "clients/tool-count", "The tools are few enough for each client",
        "no more tools than the client takes, with those of its other servers",
        "Merge tools that differ in one argument, or let a setting choose which groups of tools are listed.";
    DECLARED: Server, "clients/tools-declared", "A server with tools declares them",
        "the tools capability",
        "Add \"tools\": {} to the server's capabilities.";
    START: Server, "clients/start-time", "The server answers before each client gives up on it",
        "a prompt answer to the first request",
        "Answer initialize first, and load heavy modules, models and connections at the first call that needs them.";
    TRANSPORT: Server, "clients/transport", "The server speaks a transport that each client has",
        "a transport that the client speaks",
        "Also serve Streamable HTTP, at a path that ends in /mcp.";
    SIGN_IN: SignIn, "clients/sign-in", "Each client can sign its user in",
        "OAuth with the authorization code grant, S256, and a way to register",
        "Use an authorization server that offers the authorization code grant, lists S256 in \
         code_challenge_methods_supported, and lets clients register.";
    RESULT_SIZE: Call, "clients/result-size", "A result is short enough to reach the model whole",
        "a result within each client's limit",
        "Return at most 8,000 characters by default, with an argument that asks for the next part.";
    RESULT_FORM: Call, "clients/result-form", "A result has a form that each client passes on",
        "the same content as text and, with an outputSchema, as structuredContent",
        "Send structuredContent and the same JSON as a text block. Send links and audio only when asked to.";
    CALL_TIME: Call, "clients/call-time", "A call ends before each client gives up on it",
        "an answer within each client's time-out",
        "Return within 5 seconds: start long work, return its id, and offer a tool that asks for its state.";
    REACHABLE: Circumstance, "clients/reachable", "The client can reach the server and call its tools at all",
        "a client that can call tools at this address",
        "No edit to the server helps. Test it at its public address, or choose another edition of the client.";
}
