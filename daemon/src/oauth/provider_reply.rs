//! A provider's reply as providers really write them, and the form that RFC 6749 gives it.

use std::net::IpAddr;

use http::StatusCode;
use oauth2::basic::BasicTokenType;
use oauth2::{ExtraTokenFields, StandardTokenResponse};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::error::{Because, Error, Kind, OAuthRefusal, Result, quote_start};
use crate::redact::Secrets;

const LONGEST_FIELD: usize = 64 << 10;
const DAY_S: u64 = 24 * 3600;

/// What a request asks for.
#[derive(Clone, Copy)]
pub enum Expected {
    Token,
    DeviceCode,
}

pub type TokenResponse = StandardTokenResponse<TokenExtras, BasicTokenType>;

/// What we add to a token's reply, and read back from the crate.
#[derive(Debug, Serialize, Deserialize)]
pub struct TokenExtras {
    /// The crate puts it in lower case.
    pub token_type_as_sent: String,
    pub issued_by: Option<IpAddr>,
}

impl ExtraTokenFields for TokenExtras {}

pub struct ProviderReply {
    status: StatusCode,
    peer: Option<IpAddr>,
    fields: Map<String, Value>,
    /// The body, if it is neither JSON nor a form.
    page: Option<String>,
    secrets: Secrets,
}

impl ProviderReply {
    pub fn new(status: StatusCode, peer: Option<IpAddr>, body: &[u8], secrets: Secrets) -> Self {
        let text = encoding_rs::UTF_8.decode(body).0;
        let fields = serde_json::from_str(&text).ok().or_else(|| form_fields(&text));
        // Something that only fails to parse may still hold a token.
        let page = (fields.is_none() && !text.contains("_token")).then(|| text.into_owned());
        Self { status, peer, fields: fields.unwrap_or_default(), page, secrets }
    }

    /// The reply as the crate can read it, or the provider's refusal.
    pub fn normalised(&self, expected: Expected) -> Result<Value> {
        match expected {
            Expected::Token => self.token(),
            Expected::DeviceCode => self.device_code(),
        }
    }

    fn token(&self) -> Result<Value> {
        let token_type = self.text("token_type").unwrap_or_else(|| "Bearer".into());
        Ok(json!({
            "access_token": self.require("access_token")?,
            "token_type": token_type,
            "token_type_as_sent": token_type,
            "expires_in": self.seconds("expires_in"),
            "scope": self.text("scope"),
            "refresh_token": self.text("refresh_token"),
            "issued_by": self.peer,
        }))
    }

    fn device_code(&self) -> Result<Value> {
        let seconds = |name, default| self.seconds(name).filter(|it| *it > 0).map_or(default, |it| it.min(DAY_S));
        let device_code = self.require("device_code")?;
        // Google says `url`.
        let page = self.require("verification_url").or_else(|_| self.require("verification_uri"))?;
        let page_with_code = self.text("verification_url_complete").or_else(|| self.text("verification_uri_complete"));
        Ok(json!({
            "device_code": device_code,
            "user_code": self.require("user_code")?,
            "verification_uri": if page.contains("://") { page } else { format!("https://{page}") },
            "verification_uri_complete": page_with_code,
            "expires_in": seconds("expires_in", 900),
            "interval": seconds("interval", 5),
        }))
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
        (1..=LONGEST_FIELD).contains(&text.len()).then_some(text)
    }

    pub fn words(&self, name: &str) -> Vec<String> {
        self.text(name).iter().flat_map(|text| text.split(' ')).map(Into::into).collect()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.fields.get(name) == Some(&Value::Bool(true))
    }

    /// A negative number counts as zero.
    fn seconds(&self, name: &str) -> Option<u64> {
        let seconds: f64 = self.text(name)?.trim().parse().ok()?;
        Some(seconds as u64)
    }

    /// A field without which the reply is a refusal.
    pub fn require(&self, name: &str) -> Result<String> {
        match self.text(name) {
            Some(text) if self.status.is_success() => Ok(text),
            _ => Err(self.refusal(name)),
        }
    }

    fn refusal(&self, missing: &str) -> Error {
        let quote = |mut text: String| {
            self.secrets.redact_text(&mut text);
            quote_start(&text)
        };
        let status = self.status.as_u16();
        let code = self.text("error").map(quote);
        let description = self.text("error_description").or_else(|| self.text("message")).map(quote);
        let said: Vec<_> =
            [code.clone(), description.clone(), self.page.clone().map(quote)].into_iter().flatten().collect();
        let said = if self.status.is_redirection() {
            "a redirect, which is never followed here; use the final URL".to_owned()
        } else if said.is_empty() {
            format!("no {missing}; check the URL")
        } else {
            said.join(": ")
        };
        let refusal = OAuthRefusal { status, error: code, error_description: description };
        Kind::Oauth
            .because(format!("the provider answered {status} with {said}"))
            .with(|details| details.oauth_error = Some(refusal))
    }
}

/// GitHub answers with a form. Any text parses as one, so it must have a field that we know.
fn form_fields(text: &str) -> Option<Map<String, Value>> {
    let pairs = form_urlencoded::parse(text.trim().as_bytes());
    let fields: Map<_, _> = pairs.map(|(name, value)| (name.into_owned(), value.into())).collect();
    ["access_token", "device_code", "error"].iter().any(|name| fields.contains_key(*name)).then_some(fields)
}
