//! What runtimes, libraries and authors say when something fails. Case counts only after `(?-i)`.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Lack, Runtime};
use crate::harmless::ascii_regex;

type Pattern = LazyLock<Regex>;

/// A back end that cannot be reached, or a host that does not let the server work.
pub static UNREACHABLE: Pattern = LazyLock::new(|| {
    ascii_regex(concat!(
        r"\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH|TIMEDOUT|ROFS)\b|fetch failed|failed to fetch",
        r"|connection (was )?(refused|reset|closed|aborted|error|fail|attempt|time)|Connect(ion)?\w*(Error|Exception)",
        r"|(not|n't|unable to|failed to) (connect|reach|resolve|establish)|not connected|unreachable|socket hang up",
        r"|getaddrinfo|name resolution|service not known|no such host|dial (tcp|unix)|max retries exceeded|dns error",
        r"|error sending request|network error|timed out|deadline exceeded|(Timeout|UnknownHost|Socket)(Error|Exception)",
        r"|\bunavailable|offline|is not running|bad gateway|(status( code)?|HTTP):? 5\d\d|read-only file system|net::ERR_",
    ))
});

/// Messages that only a runtime or a library writes, and only about a mistake in the code that uses it.
pub static MISTAKES: LazyLock<[(Runtime, Regex); 9]> = LazyLock::new(|| {
    [
        (
            Runtime::Serialiser,
            concat!(
                r"is not JSON serializable|Unable to serialize unknown type|Circular reference detected",
                r"|not JSON compliant|keys must be str, int|know how to serialize a BigInt|cannot serialize BigInt",
                r"|Converting circular structure|json: unsupported (type|value)|No serializer found for class",
                r"|not supported by default: add Module|possible object cycle was detected|key must be a string",
            ),
        ),
        (
            Runtime::Sdk,
            concat!(
                r"Output validation error|Invalid structured content|Invalid tools/call result|validating tool output",
                r"|output schema but (no|did not)|structured_content must be a dict",
                r"|validation errors? for (\w+Output|(Text|Image|Audio)Content|(CallTool|GetPrompt|ReadResource)Result)\b",
            ),
        ),
        (
            Runtime::Python,
            concat!(
                r"'\w+' object (has no attribute|is not|does not support|cannot be)|' has no attribute '",
                r"|\b(list|tuple|string|pop|assignment) index out of range|pop from (an )?empty|unsupported operand type",
                r"|not supported between instances of|can only concatenate|indices must be integers|unhashable type",
                r"|maximum recursion depth|codec can't (en|de)code|\(\) got (an unexpected keyword|multiple values)",
                r"|\(\) missing \d+ required|\(\) takes (\d+|from|no) |referenced before assignment|values to unpack",
                r"|cannot access (local|free) variable|object of type '\w+' has no len|argument of type '\w+' is not",
                r"|can't be used in 'await'|cannot unpack non-iterable|expected str instance|\(\) (arg|iterable argument) is (an )?empty",
                r"|, not '?NoneType|got 'NoneType'|offset-naive and offset-aware|changed size during iteration",
                r"|from a running event loop|event loop is already running|Event loop is closed|cannot import name",
                r"|No module named|unsupported format string passed|Unknown format code|not all arguments converted",
                r"|can't multiply sequence|a bytes-like object is required|I/O operation on closed file",
                r"|client has been closed|cannot convert float (NaN|infinity)|requires at least one data point",
            ),
        ),
        (
            Runtime::Node,
            concat!(
                r"Cannot (read|set) propert(y '|ies of)|[\w)\]] is not (a function|a constructor|(async )?iterable)",
                r"|Cannot destructure property|Cannot convert undefined or null|Maximum call stack|Invalid (array|string) length",
                r"|Cannot access '\w+' before initialization|Assignment to constant variable|Cannot use 'in' operator",
                r"|Reduce of empty array|Cannot mix BigInt|(undefined|null) is not an object|Cannot find (module|package) '",
                r"|argument must be of type .*Received (undefined|null)|Invalid count value|Body (is unusable|has already been)",
                r#"|"(undefined|\[object Object\])" is not valid JSON|Dynamic require of"#,
            ),
        ),
        (
            Runtime::Go,
            concat!(
                r"nil pointer dereference|interface conversion: |runtime error: [a-z]|assignment to entry in nil map",
                r"|(close of|send on) closed channel|panic recovered|^panic: |sql: Scan error|reflect: call of",
            ),
        ),
        (
            Runtime::Java,
            concat!(
                r#"Cannot invoke "|" is null\b|cannot be cast to class|Index -?\d+ out of bounds for length"#,
                r"|(NullPointer|ClassCast|IndexOutOfBounds|ConcurrentModification)Exception|(StackOverflow|NoClassDefFound)Error",
            ),
        ),
        (
            Runtime::DotNet,
            concat!(
                r"Object reference not set|Index was (outside the bounds|out of range)|Sequence contains no",
                r"|Unable to cast object of type|Nullable object must have a value|Collection was modified",
                r"|Cannot access a disposed object|(NullReference|InvalidCast|IndexOutOfRange)Exception",
            ),
        ),
        (
            Runtime::Rust,
            r"panicked (at|with)|called `(Option|Result)::unwrap|index out of bounds: the len|with overflow|not a char boundary",
        ),
        (
            Runtime::Sql,
            concat!(
                r"Incorrect number of bindings|Error binding parameter|can only bind|objects created in a thread",
                r"|operate on a closed (database|cursor)|ambiguous column name|column reference \S+ is ambiguous",
                r"|NOT NULL constraint failed|violates not-null constraint|Too (few|many) parameter values|database is locked",
                r"|bind message supplies|current transaction is aborted|transaction within a transaction|has no column named",
                r"|Bind parameters must not contain undefined",
            ),
        ),
    ]
    .map(|(runtime, pattern)| (runtime, ascii_regex(&format!("(?-i){pattern}"))))
});

/// Messages about a name, which is their one group. They show a mistake only if the name is the code's own.
pub static UNKNOWN_NAMES: LazyLock<[(Runtime, Regex); 4]> = LazyLock::new(|| {
    [
        (Runtime::Python, r"name '(\w+)' is not defined"),
        // All that Python says of a KeyError is the key.
        (Runtime::Python, r"^(?:Error[\w' -]*: )?'(\w+)'$"),
        (Runtime::Node, r"(?:^|: )([\w$]+) is not defined$"),
        (Runtime::Sql, r#"(?:no such column: |Unknown column '|column ")(?:\w+\.)?(\w+)(?:$|[\s']|" does not exist)"#),
    ]
    .map(|(runtime, pattern)| (runtime, ascii_regex(&format!("(?-i){pattern}"))))
});

pub static DIVISION_BY_ZERO: Pattern =
    LazyLock::new(|| ascii_regex(r"(?-i)(^|: )(float |integer )?(division|modulo|division or modulo) by zero$"));

/// The engines of full-text search and of regular expressions.
pub static SEARCH_SYNTAX: Pattern = LazyLock::new(|| {
    ascii_regex(concat!(
        r"fts5: syntax error|malformed MATCH expression|syntax error in tsquery|Invalid regular expression: /",
        r"|(subpattern|character set|nothing to repeat|parenthesis|end of pattern\)) at position \d",
        r"|error parsing regexp|regex parse error|PatternSyntaxException",
    ))
});

/// dash, bash and zsh.
pub static SHELL_SYNTAX: Pattern = LazyLock::new(|| {
    ascii_regex(
        r"Syntax error: Unterminated quoted string|unexpected EOF while looking for matching|zsh:\d*:? unmatched",
    )
});

/// SQLite, PostgreSQL, DuckDB, MySQL, SQL Server, Oracle, ClickHouse and H2.
pub static SQL_SYNTAX: Pattern = LazyLock::new(|| {
    ascii_regex(concat!(
        r#"(?s)near \\?".*": syntax error|unrecognized token: |syntax error at (or near|end of input)"#,
        r"|unterminated quoted (string|identifier)|error in your SQL syntax|Unclosed quotation mark|Incorrect syntax near",
        r"|ORA-0(1756|1740|0933|0917)|Syntax error: failed at position|Syntax error in SQL statement",
    ))
});

pub static LACKS: LazyLock<[(Lack, Regex); 2]> = LazyLock::new(|| {
    [
        (
            Lack::Credentials,
            concat!(
                r"unauthori[sz]ed|unauthenticated|authenticat|forbidden|denied|credential|api[ _-]?key|\b40[13]\b",
                r"|(access|auth|bearer|api|invalid|expired|missing)[ _-]token|not (logged in|configured|set\b)",
                r"|environment variable|\bE(ACCES|PERM)\b|PermissionError|not permitted",
            ),
        ),
        (
            Lack::NotFound,
            concat!(
                r"not ?found|no such|(not|n't) (exist|find|be found|installed)|\bENOENT\b|\b404\b|there is no ",
                r"|no rows in result|\bno \w+( \w+)? (found|with|named|matching)|not present in the dictionary",
            ),
        ),
    ]
    .map(|(lack, pattern)| (lack, ascii_regex(pattern)))
});

/// Classes that authors seldom raise themselves, as they do ValueError and TypeError.
pub static PYTHON_CLASSES: Pattern = LazyLock::new(|| {
    ascii_regex(r"(?-i)\b(Key|Index|Attribute|ZeroDivision|Overflow|UnboundLocal|Recursion|Unicode(En|De)code)Error\b")
});

/// What SDKs say in place of an exception.
pub static MASKED: Pattern = LazyLock::new(|| {
    ascii_regex(concat!(
        r"^internal (server )?error\b|^error (executing|calling) tool \S+[^\s:]$|^error executing tool \S+:$",
        r"|^an error occurred invoking '[^']+'\.$|^(error: )?(\[object Object\]|undefined)$",
    ))
});

pub static REFUSING: Pattern = LazyLock::new(|| {
    ascii_regex(concat!(
        r"unknown|invalid|must (be|not|have)|required|missing|already exists|validation error|constraint",
        r"|not allowed|not supported|unsupported|cannot be (empty|blank|null)",
    ))
});

/// How an author's own `catch` begins its text. "Error rate: 2%" and "Failed: 0" do not.
pub static ANNOUNCEMENT: Pattern = LazyLock::new(|| {
    ascii_regex(concat!(
        r"^[^\w\[{\x22]{0,8}(\[?error\]?\** ?[:-]\** +\D|error:? [45]\d\d\b|error (\w+ing|in|while|during|from|occurred)\b",
        r"|(\w+ ){1,2}(error|failed): +\D|failed to |unable to |could not |an? (\w+ )?(error|exception) occurred",
        r"|exception: |missing required |invalid (argument|parameter|input)s?\b)",
    ))
});
