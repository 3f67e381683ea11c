//! Reading a provider's reply as providers really write them.

use std::net::IpAddr;

use http::StatusCode;
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::clock;
use crate::error::{Error, Kind, Result, excerpt};
use crate::redact::Redactor;
use crate::store::Token;

const LONGEST_FIELD: usize = 64 << 10;

pub struct Reply {
    status: StatusCode,
    peer: Option<IpAddr>,
    fields: Map<String, Value>,
    /// The body, if it is neither JSON nor a form.
    page: Option<String>,
    secrets: Redactor,
}

impl Reply {
    pub fn new(status: StatusCode, peer: Option<IpAddr>, body: &[u8], secrets: Redactor) -> Self {
        let text = encoding_rs::UTF_8.decode(body).0;
        let form = || {
            let pairs =
                form_urlencoded::parse(text.trim().as_bytes()).map(|(name, value)| (name.into_owned(), value.into()));
            Some(pairs.collect::<Map<_, _>>())
                .filter(|form| ["access_token", "device_code", "error"].iter().any(|it| form.contains_key(*it)))
        };
        let fields = serde_json::from_str(&text).ok().or_else(form);
        // Something that only fails to parse may still hold a token.
        let page = (fields.is_none() && !text.contains("_token")).then(|| text.into_owned());
        Self { status, peer, fields: fields.unwrap_or_default(), page, secrets }
    }

    /// A field as text; a list, such as some providers' `scope`, is joined with spaces.
    pub fn text(&self, name: &str) -> Option<String> {
        let text = match self.fields.get(name)? {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
            Value::Object(fields) => fields.get("message")?.as_str()?.to_owned(),
            _ => return None,
        };
        Some(text).filter(|text| (1..=LONGEST_FIELD).contains(&text.len()))
    }

    pub fn seconds(&self, name: &str) -> Option<i64> {
        self.text(name)?.trim().parse::<f64>().ok().map(|seconds| seconds as i64)
    }

    /// A field without which the reply is a refusal.
    pub fn require(&self, name: &str) -> Result<String> {
        self.text(name).filter(|_| self.status.is_success()).ok_or_else(|| self.refusal(name))
    }

    pub fn token(&self, default_lifetime_s: i64) -> Result<Token> {
        let lifetime = self.seconds("expires_in").unwrap_or(default_lifetime_s);
        Ok(Token {
            access_token: self.require("access_token")?.into(),
            token_type: self.text("token_type").unwrap_or_else(|| "Bearer".into()),
            scope: self.text("scope"),
            refresh_token: self.text("refresh_token").map(Into::into),
            expires_at: clock::now().saturating_add(lifetime.saturating_mul(1000)),
            issued_by: self.peer,
        })
    }

    fn refusal(&self, missing: &str) -> Error {
        let quote = |mut text: String| {
            self.secrets.text(&mut text, false);
            excerpt(&text)
        };
        let (status, code) = (self.status.as_u16(), self.text("error").map(quote));
        let description = self.text("error_description").or_else(|| self.text("message")).map(quote);
        let said: Vec<_> =
            [code.clone(), description.clone(), self.page.clone().map(quote)].into_iter().flatten().collect();
        let said = match said.join(": ") {
            _ if self.status.is_redirection() => {
                "a redirect, which is never followed here; use the final URL".to_owned()
            }
            said if said.is_empty() => format!("no {missing}; check the URL"),
            said => said,
        };
        Kind::Oauth
            .because(format!("the provider answered {status} with {said}"))
            .with("oauth_error", json!({ "status": status, "error": code, "error_description": description }))
    }
}

/// The provider's own code for a refusal, such as `invalid_grant`.
pub fn refusal_code(error: &Error) -> Option<&str> {
    error.details.get("oauth_error")?["error"].as_str()
}
