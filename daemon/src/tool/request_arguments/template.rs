//! A request that is described but for what an item of `each` may change.

use std::sync::Arc;

use url::Url;

use super::body::{Body, JsonText};
use super::form_fields::FormFields;
use crate::call::{Content, Data, RequestSpec, Target, encode_query};
use crate::errand::ErrandRequest;
use crate::error::{Result, invalid};
use crate::fetch::{check_url, check_url_length, only_reads};
use crate::tool::arguments::{Pairs, arguments, missing};

/// Where an item goes in `url`.
pub const GAP: &str = "{}";

arguments! {
    #[derive(Default)]
    pub struct Changes {
        /// In place of `url`
        url: Option<String>,
        /// In place of `query`
        query: Option<Pairs>,
        /// In place of the body
        json: Option<JsonText>,
        /// The same
        form: Option<FormFields>,
    }
}

impl Changes {
    pub fn of_url(url: String) -> Self {
        Self { url: Some(url), ..Self::default() }
    }
}

pub struct Template {
    /// With no target yet, and with only a pasted command's query and body.
    pub(super) spec: RequestSpec,
    pub(super) url: Option<String>,
    pub(super) profile: Option<String>,
    pub(super) query: Option<Data>,
    pub(super) body: Option<Body>,
    pub(super) has_method: bool,
    pub(super) is_pasted: bool,
    /// Whether the body is to be filled into a form at the URL.
    pub(super) is_for_form: bool,
}

impl Template {
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }

    /// A write with nothing of its own to say would otherwise go to the whole collection.
    pub fn stands_alone(&self) -> bool {
        let has_body = self.body.as_ref().is_some_and(|body| !body.is_filler) || !self.spec.content.is_none();
        let is_meant = only_reads(&self.spec.method) || self.is_for_form || (has_body && self.spec.method != "DELETE");
        is_meant && !self.has_gap()
    }

    fn has_gap(&self) -> bool {
        self.url().is_some_and(|url| url.contains(GAP))
    }

    pub fn has_profile(&self) -> bool {
        self.profile.is_some()
    }

    /// Also says whether its URL was a WebSocket's.
    pub fn request(&self, item: Option<Changes>) -> Result<(ErrandRequest, bool)> {
        if item.as_ref().is_some_and(|item| item.url.is_none()) && self.has_gap() {
            return Err(invalid("`url` has a `{}`, which only a text or a number of `each` replaces"));
        }
        let Changes { url, query, json, form } = item.unwrap_or_default();
        if json.is_some() && form.is_some() {
            return Err(invalid("give one body, not both `json` and `form`"));
        }
        let mut spec = self.spec.clone();
        let (url, is_websocket) = as_http(url.or_else(|| self.url.clone()));
        spec.target = target(url, self.profile.clone(), self.is_pasted)?;
        spec.query.extend(query.map_or_else(|| self.query.clone(), query_data));
        let body = json.map(Body::json).or(form.map(Body::form)).or_else(|| self.body.clone());
        if self.is_for_form {
            let form = body.map_or(Ok(Arc::default()), Body::into_form_values)?;
            return Ok((ErrandRequest { spec, form: Some(form), number: 0 }, is_websocket));
        }
        if let Some(body) = body {
            spec.content = body.into_content(&mut spec.headers);
        }
        if !self.has_method && !matches!(spec.content, Content::None) {
            return Err(invalid("a body needs a method: use the tool `http` with action `post`, `put` or `patch`"));
        }
        Ok((ErrandRequest { spec, form: None, number: 0 }, is_websocket))
    }
}

pub(super) fn query_data(Pairs(pairs): Pairs) -> Option<Data> {
    (!pairs.is_empty()).then(|| Data::of(encode_query(pairs)))
}

/// A WebSocket is opened by a request to the same place. Says whether the URL was one's.
fn as_http(url: Option<String>) -> (Option<String>, bool) {
    match url.as_deref().and_then(|url| url.trim_start().split_once("://")) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("ws") => (Some(format!("http://{rest}")), true),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("wss") => (Some(format!("https://{rest}")), true),
        _ => (url, false),
    }
}

/// An unknown profile is found out later, when config.toml is at hand. curl takes a URL with no scheme for http.
pub fn target(url: Option<String>, profile: Option<String>, may_lack_scheme: bool) -> Result<Target> {
    check_url_length(url.as_ref().map_or(0, String::len))?;
    if let Some(profile) = profile {
        return Ok(Target::InProfile { profile, path: url.unwrap_or_default().trim().to_owned() });
    }
    let mut text = url.ok_or_else(|| missing("url"))?;
    if may_lack_scheme && !text.contains("://") {
        text.insert_str(0, "http://");
    }
    let url = Url::parse(&text).map_err(|error| {
        invalid(format!(
            "`url` is not valid ({error}); write it whole, as in https://example.com/path, or add a `profile`"
        ))
    })?;
    check_url(&url)?;
    Ok(Target::Url(url))
}
