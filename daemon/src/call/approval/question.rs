//! What the person is asked. Nothing that a model or a server wrote can start a line of it.

use serde_json::{Value, json};

use super::matching::RuledRequest;
use crate::error::Result;
use crate::fetch::{Request, is_secret_name};
use crate::redact::{MARK, Redactor};

const LONGEST_METHOD: usize = 40;
const LONGEST_URL: usize = 2000;
const LONGEST_BODY: usize = 600;
const LONGEST_HEADERS: usize = 400;
/// Of each request's lines, where there are many requests.
const LONGEST_AMONG_MANY: usize = 400;
const FEW: usize = 10;
/// Enough to find a secret that lies across the end of what is shown.
const BYTES_READ: usize = 64 << 10;
const FIELD: &str = "send";

/// A request that a `confirm` rule matches.
pub struct GuardedRequest {
    pub(super) fingerprint: String,
    pub(super) rule: String,
    pub(super) profile: Option<String>,
    pub(super) method: String,
    pub(super) url: String,
    /// The request as the person is to see it.
    pub(super) text: String,
}

/// One request, on a few lines.
pub async fn describe(request: &Request, ruled: &RuledRequest<'_>, redactor: &Redactor) -> Result<String> {
    let shown = |mut text: String, longest: usize| {
        redactor.redact_text(&mut text);
        on_one_line(&text, longest)
    };
    let mut lines = vec![format!("{} {}", method(ruled), shown(request.url.to_string(), LONGEST_URL))];
    let length = request.payload.length();
    if let Some(tool) = ruled.only_tool() {
        lines.push(shown(format!("Tool: {} {}", tool.name, tool.arguments), LONGEST_BODY));
    } else if length > 0 {
        let start = request.payload.start(BYTES_READ).await?;
        lines.push(format!("Body of {length} bytes: {}", shown(String::from_utf8_lossy(&start).into(), LONGEST_BODY)));
    }
    if !request.messages.is_empty() {
        let count = request.messages.len();
        lines.push(format!("WebSocket messages ({count}): {}", shown(request.messages.join(" | "), LONGEST_BODY)));
    }
    let is_routine = |name: &str| name == "accept" || name.starts_with("sec-websocket") || name.starts_with("mcp-");
    let headers = request.headers.iter().filter(|(name, _)| !is_routine(name.as_str()));
    let header = |(name, value): (&http::HeaderName, &http::HeaderValue)| match is_secret_name(name.as_str()) {
        true => format!("{name}: {MARK}"),
        false => format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())),
    };
    let headers: Vec<_> = headers.map(header).collect();
    if !headers.is_empty() {
        lines.push(format!("Headers: {}", shown(headers.join("; "), LONGEST_HEADERS)));
    }
    lines.extend(request.retry.as_ref().map(|_| "It may be sent again, by `retry`.".to_owned()));
    Ok(lines.join("\n  "))
}

/// With any that it asks the server to use in its place.
pub fn method(ruled: &RuledRequest<'_>) -> String {
    on_one_line(&ruled.methods.join(" as "), LONGEST_METHOD)
}

pub fn text(agent: &str, guarded: &[GuardedRequest]) -> String {
    let Some(first) = guarded.first() else { return String::new() };
    let what = if guarded.len() == 1 { "this request".to_owned() } else { format!("these {} requests", guarded.len()) };
    let profile = first.profile.as_ref().map(|name| format!(" with profile {name}")).unwrap_or_default();
    let mut text = format!(
        "{} wants to send {what}{profile}. Your rule \"{}\" says to ask.\n",
        on_one_line(agent, 40),
        first.rule
    );
    for one in guarded {
        let end = if guarded.len() > FEW { one.text.floor_char_boundary(LONGEST_AMONG_MANY) } else { one.text.len() };
        text.extend(["\n", &one.text[..end], if end < one.text.len() { "…" } else { "" }]);
    }
    text
}

/// A run of space counts as one, so that padding pushes nothing out of sight.
fn on_one_line(text: &str, longest: usize) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let spelt = |it: char| if it.is_ascii_graphic() { it.to_string() } else { it.escape_debug().to_string() };
    let shown: String = words.chars().take(longest).map(spelt).collect();
    if words.chars().nth(longest).is_some() { shown + "… (the rest is not shown)" } else { shown }
}

/// Whether a host with these capabilities can show a form.
pub fn can_be_asked(capabilities: &Value) -> bool {
    capabilities["elicitation"]
        .as_object()
        .is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}

/// The request to a host. Codex may accept a form with no field unasked, so it has one.
pub fn elicitation(question: &str) -> Value {
    let field = json!({ "type": "boolean", "title": "Send it", "default": true });
    let schema = json!({ "type": "object", "properties": { FIELD: field } });
    json!({ "method": "elicitation/create", "params": { "mode": "form", "message": question, "requestedSchema": schema } })
}

/// `None` if the person dismissed the question.
pub fn decision_in(result: &Value) -> Option<bool> {
    match result["action"].as_str()? {
        "accept" => Some(result["content"][FIELD] != false),
        "decline" => Some(false),
        _ => None,
    }
}
