//! Which proxy a URL goes through.

use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::error::{Error, Result};

/// The variables for all URLs, for `http` and for `https`.
pub const VARIABLES: [&str; 3] = ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"];

#[derive(Debug)]
pub struct Proxies {
    matcher: Matcher,
    /// For each variable that is wrong: the host that stands for it in `matcher`, and its error.
    unusable: Vec<(String, Error)>,
}

impl Proxies {
    /// A variable that is wrong fails only the requests that would have used it.
    pub fn new(urls: [Result<Option<String>>; 3], direct: &str) -> Option<Self> {
        let mut unusable = Vec::new();
        let [all, http, https] = urls.map(|url| {
            url.map(Option::unwrap_or_default).unwrap_or_else(|error| {
                let host = format!("unusable-{}.invalid", unusable.len());
                unusable.push((host.clone(), error));
                host
            })
        });
        if all.is_empty() && http.is_empty() && https.is_empty() {
            return None;
        }
        Some(Self { matcher: Matcher::builder().all(all).http(http).https(https).no(direct).build_lossy(), unusable })
    }

    pub fn for_origin(&self, origin: &http::Uri) -> Result<Option<Intercept>> {
        let Some(proxy) = self.matcher.intercept(origin) else { return Ok(None) };
        match self.unusable.iter().find(|(host, _)| proxy.uri().host() == Some(host)) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(Some(proxy)),
        }
    }
}

/// The URL as curl reads it, if it is one.
pub fn usable(written: &str) -> Option<String> {
    let url = match written.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("socks") => format!("socks4://{rest}"),
        Some((scheme, rest)) => format!("{}://{rest}", scheme.to_ascii_lowercase()),
        None => written.to_owned(),
    };
    Matcher::builder().all(&url).build_strict().is_ok().then_some(url)
}
