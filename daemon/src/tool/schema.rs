//! The tools as a model sees them. Every byte here is paid for in every conversation, and the
//! schema keeps to the subset of JSON Schema that all hosts load.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub is_read_only: bool,
    pub properties: Map<String, Value>,
    required: &'static [&'static str],
}

impl Tool {
    pub fn input_schema(&self) -> Map<String, Value> {
        let mut schema =
            Map::from_iter([("type".into(), "object".into()), ("properties".into(), self.properties.clone().into())]);
        schema.extend((!self.required.is_empty()).then(|| ("required".into(), self.required.into())));
        schema
    }
}

#[rustfmt::skip]
pub const ACTIONS: [&str; 20] = [
    "request", "get", "post", "put", "delete", "patch", "head", "download", "as_curl",
    "session_create", "session_close", "session_list",
    "oauth2_client_credentials", "oauth2_refresh", "oauth2_device_start", "oauth2_device_poll", "oauth2_list_tokens",
    "oauth2_clear_cache", "profile_list", "cancel",
];

const HTTP_DESCRIPTION: &str = "\
Make HTTP requests. Returns JSON: status, headers, body. Ask only for what you need:
- JSON: `jq` picks fields, e.g. `.[]|[.id,.title]`. Add `max_pages` to walk a listing in one call; jq runs on each page.
- Web page or PDF: `format:\"markdown\"`, plus `find:\"phrase\"` or a #fragment in the URL for one passage. `select` takes CSS.
- `response_headers:[]` leaves headers out.
- A cut or filtered result has a `response_id`: page or refilter it with http_read. Never repeat a request for that.
- Form login: session_create with a name; get the page with `session` and `format:\"forms\"`; post its fields as `form`. \
Sessions keep cookies and are shared with other agents.
- Credentials: prefer a `profile` (see profile_list). It adds secrets that you never see, and `url` may be a path.
- Files: `download` saves; `multipart` or `body_file` uploads. Event streams: `max_events`.
- Slow or flaky: `retry`; `background:true` returns a job_id for http_read.
Private and local addresses are refused unless the user allows them. Errors are {error,message}; the message says what to change.";

const READ_DESCRIPTION: &str = "\
Read more of an earlier http result without sending a request. With `id` and `offset` alone it continues the same view; \
filters apply afresh to the whole response. With a job_id it waits for that job's result.";

pub static HTTP: LazyLock<Tool> = LazyLock::new(|| {
    let retry = json!({
        "max": integer("Further attempts (default 3)"),
        "on_status": list("integer", "Default [502,503,504]"),
        "backoff_ms": integer("First wait; doubles (default 500)"),
        "max_backoff_ms": integer("Longest wait (default 10000)"),
    });
    let request = [
        ("action", choice(&ACTIONS, "Default: request")),
        ("url", string("http(s) URL; with profile, may be a path")),
        ("method", string("For request and as_curl (default GET)")),
        ("headers", object("Header names to values")),
        ("query", object("Added to the URL; an array repeats its key")),
        ("json", object("JSON body; pass an array as a JSON string")),
        ("form", object("URL-encoded body")),
        ("body", string("Text body")),
        ("body_base64", string("Binary body")),
        ("body_file", string("Path of a file to send as the body")),
        ("multipart", object("{field: text or {path,filename,content_type}}")),
        ("curl", string("A curl command, in place of url, method, headers and body")),
        ("profile", string("Name of the user's stored credentials")),
        ("bearer", string("Bearer token")),
        ("basic_auth", fields(json!({ "user": string("User"), "password": string("Password") }), "Basic auth")),
        ("session", string("Session id or name, for cookies")),
        ("timeout", integer("Per hop, in ms (default 30000)")),
        ("max_body_bytes", integer("Bytes to read (default 2 MiB; 64 MiB with a filter)")),
        ("follow_redirects", boolean("Default true")),
        ("max_redirects", integer("Default 5")),
        ("reject_unauthorized", boolean("false skips TLS checks if the user allows (default true)")),
        ("retry", fields(retry, "Retry failures (default: none)")),
    ];
    let others = [
        ("response_headers", list("string", "Header names to return (default all)")),
        ("max_pages", integer("Follow Link rel=next for up to this many pages (default 1)")),
        ("next", string("jq program giving the next page's URL, in place of Link")),
        ("max_events", integer("Stop an SSE or NDJSON stream after this many events")),
        ("background", boolean("Return a job_id at once (default false)")),
        ("id", string("cancel: the job_id")),
        ("output_path", string("download: file to write")),
        ("overwrite", boolean("download: replace the file (default false)")),
        ("sha256", string("download: expected hash, in hex")),
        ("shell", choice(&["bash", "cmd", "powershell"], "as_curl: default bash")),
        ("session_id", string("session_create, session_close: name or id")),
        ("token_url", string("oauth2: token endpoint")),
        ("client_id", string("oauth2: client id")),
        ("client_secret", string("oauth2: client secret")),
        ("scope", string("oauth2: scopes, with spaces between")),
        ("audience", string("oauth2: audience")),
        ("auth_method", choice(&["basic", "form"], "oauth2: default basic")),
        ("extra_params", object("oauth2: more form fields")),
        ("use_cache", boolean("oauth2: reuse a cached token (default true)")),
        ("refresh_token", string("oauth2_refresh: the token")),
        ("device_authorization_url", string("oauth2_device_start: endpoint")),
        ("device_code", string("oauth2_device_poll: from oauth2_device_start")),
        ("max_wait_seconds", integer("oauth2_device_poll: default 120")),
        ("initial_interval", integer("oauth2_device_poll: seconds between polls (default 5)")),
    ];
    let properties =
        request.into_iter().chain(filters()).chain(others).map(|(name, schema)| (name.into(), schema)).collect();
    Tool { name: "http", description: HTTP_DESCRIPTION, is_read_only: false, properties, required: &[] }
});

pub static HTTP_READ: LazyLock<Tool> = LazyLock::new(|| {
    let own = [
        ("id", string("A response_id, searched_id or job_id")),
        ("offset", integer("Character to start from, such as next_offset (default 0)")),
        ("wait_seconds", integer("How long to wait for a job (default 30)")),
    ];
    let properties = own.into_iter().chain(filters()).map(|(name, schema)| (name.into(), schema)).collect();
    Tool { name: "http_read", description: READ_DESCRIPTION, is_read_only: true, properties, required: &["id"] }
});

fn filters() -> [(&'static str, Value); 5] {
    [
        ("jq", string("jq program over a JSON body, or each page or event")),
        ("select", string("CSS selector over an HTML body")),
        ("format", choice(&["raw", "markdown", "forms", "image"], "How to show the body (default raw)")),
        ("find", string("Only passages with this text; their offsets are into searched_id")),
        ("max_chars", integer("Most characters of body to return (default: the user's setting)")),
    ]
}

fn property(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}

fn string(description: &str) -> Value {
    property("string", description)
}

fn integer(description: &str) -> Value {
    property("integer", description)
}

fn boolean(description: &str) -> Value {
    property("boolean", description)
}

fn object(description: &str) -> Value {
    property("object", description)
}

fn choice(names: &[&str], description: &str) -> Value {
    json!({ "type": "string", "enum": names, "description": description })
}

fn list(item: &str, description: &str) -> Value {
    json!({ "type": "array", "items": { "type": item }, "description": description })
}

fn fields(properties: Value, description: &str) -> Value {
    json!({ "type": "object", "properties": properties, "description": description })
}
