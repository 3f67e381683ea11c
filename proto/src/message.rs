//! The socket's messages. Old shims talk to new daemons, so variants are only ever appended and
//! their fields never change.

use bincode::{BorrowDecode, Decode, Encode};

#[derive(Debug, PartialEq, Encode, BorrowDecode)]
pub enum ToDaemon<'a> {
    /// Always first.
    Hello(Hello),
    /// One MCP message. `id` is its request id as compact JSON, if it is a request.
    Line {
        id: Option<&'a str>,
        line: &'a [u8],
    },
    /// The answer to [`FromDaemon::Retiring`]: nothing follows on this connection.
    Goodbye,
    Command(Command),
    /// Right after the hello: the lines that follow are for this server.
    Connect(Remote),
}

/// A remote MCP server.
#[derive(Clone, Debug, PartialEq, Encode, Decode, serde::Serialize, serde::Deserialize)]
pub struct Remote {
    /// A profile's name, or a URL.
    pub target: String,
    pub headers: Vec<(String, String)>,
}

#[derive(Debug, PartialEq, Encode, BorrowDecode)]
pub enum FromDaemon<'a> {
    /// The line that settles request `id`, with its newline.
    Reply { id: &'a str, line: &'a [u8] },
    /// A line about request `id` that does not settle it, such as progress.
    Notice { id: &'a str, line: &'a [u8] },
    /// A newer daemon is about to take over. Calls sent before the goodbye are still served.
    Retiring,
    /// JSON that a command reports on its way: a response's head, or where to log in.
    Event(&'a str),
    /// Part of a body: a transfer's, or that of the next [`Self::ToolResult`].
    Chunk(&'a [u8]),
    /// A command's result, as JSON.
    Done { failed: bool, json: &'a str },
    /// A [`Self::Reply`] that is yet to be escaped: the line around its text, that text's JSON around
    /// its body, and as the body the chunks since the last of these.
    ToolResult { id: &'a str, around_text: [&'a [u8]; 2], around_body: [&'a [u8]; 2] },
    /// A request or notification of the daemon's own, with its newline. The host's response comes back as a line.
    Unprompted { line: &'a [u8] },
    /// The page of a login that the person must see.
    OpenInBrowser(&'a str),
}

/// Who a client is. The daemon parses the variables, so a new setting breaks no old shim.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Hello {
    pub executable: String,
    pub folder: String,
    pub variables: Vec<(String, String)>,
}

/// What the command line asks for. A connection carries one.
#[derive(Debug, PartialEq, Encode, Decode)]
pub enum Command {
    Status,
    Stop,
    /// The `http` tool's arguments as JSON.
    Call(String),
    /// The same arguments from a person: the body is streamed, and no agent's limits apply.
    Transfer(String),
    List(Table),
    Cancel(String),
    Login(String),
    Logout(String),
    CreateKey {
        name: String,
        scopes: Vec<String>,
        ttl: Option<String>,
    },
    RevokeKey(String),
    Open {
        scopes: Vec<String>,
    },
    /// Finds out what stands at this profile's `base_url`.
    Probe(String),
    /// Erases what is stored for this profile.
    Forget(String),
    History(HistoryQuery),
    Decide {
        id: String,
        approves: bool,
    },
}

#[derive(Debug, Default, PartialEq, Encode, Decode, serde::Deserialize)]
#[serde(default)]
pub struct HistoryQuery {
    pub text: String,
    /// A length of time, such as `1h`.
    pub since: Option<String>,
    pub failed: bool,
    pub writes: bool,
    pub id: Option<i64>,
    /// Only calls with a lower id.
    pub before: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub enum Table {
    Sessions,
    Tokens,
    Profiles,
    Jobs,
    History,
    Keys,
    Approvals,
}
