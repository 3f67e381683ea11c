//! What the record keeps of a call beside its label: names, but no value, body or secret.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind};
use crate::fetch::{Hop, Request};

/// What our own messages put in backticks, as against what they quote.
#[rustfmt::skip]
const OWN_NAMES: [&str; 18] = [
    "timeout", "profile", "session", "session_create", "methods", "tools", "rate", "base_url", "login", "max_redirects",
    "follow_redirects: false", "max_body_bytes", "max_chars", "download", "overwrite", "retry", "until", "url",
];
const MOST_NAMES: usize = 32;
const LONGEST_NAME: usize = 32;
const LONGEST_MESSAGE: usize = 400;

/// A stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub message: Option<String>,
    pub profile: Option<String>,
    /// Its id.
    pub session: Option<String>,
    /// The method, with a tool's name, of a message that `connect` passed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<String>,
    pub is_write: bool,
    query_names: Vec<String>,
    header_names: Vec<String>,
    pub hops: Vec<Hop>,
}

impl Details {
    pub fn note_request(&mut self, request: &Request) {
        let in_query = request.url.query().unwrap_or_default().split('&');
        // A lone word in a query may be a value.
        self.query_names = names(in_query.filter_map(|pair| Some(pair.split_once('=')?.0)));
        self.header_names = names(request.headers.keys().map(|name| name.as_str()));
        self.is_write |= request.is_write();
        if let Some(rules) =
            request.rules.as_ref().filter(|rules| !crate::config::is_url_in_place_of_name(&rules.profile))
        {
            self.profile = Some(rules.profile.clone());
        }
    }
}

fn names<'a>(all: impl Iterator<Item = &'a str>) -> Vec<String> {
    all.take(MOST_NAMES).map(|name| if name.len() > LONGEST_NAME { "…" } else { name }.to_owned()).collect()
}

/// An error's message, less whatever it quotes from a request or a response.
pub fn without_quotations(error: &Error) -> String {
    let message = error.message.as_str();
    let up_to =
        |marks: &[&str]| &message[..marks.iter().filter_map(|it| message.find(it)).min().unwrap_or(message.len())];
    // These kinds go on with what was said to us, after a colon or in quotes.
    let own_words = match error.kind {
        Kind::Filter => return "a filter failed on the response".into(),
        Kind::Protocol | Kind::Oauth | Kind::InvalidArgument | Kind::File | Kind::Internal => {
            up_to(&[": ", "\"", " with ", " ("])
        }
        Kind::LoginRequired => up_to(&[" open ", " enter "]),
        _ => message,
    };
    let is_ours = |name: &str| name.starts_with("http-mcp ") || error.kind == Kind::Config || OWN_NAMES.contains(&name);
    let mut kept = String::new();
    for (position, part) in own_words.split('`').enumerate() {
        let names_profile = kept.ends_with("profile ");
        match position % 2 {
            0 => kept += part,
            _ => kept.extend(["`", if is_ours(part) || names_profile { part } else { "…" }, "`"]),
        }
    }
    kept.chars().take(LONGEST_MESSAGE).collect()
}
