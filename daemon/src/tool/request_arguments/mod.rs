//! The arguments that describe a request, and the spec that they come to.

mod body;

use std::time::Duration;

use body::BodyArguments;
use http::{HeaderMap, HeaderValue, Method, header};
use url::{Url, form_urlencoded};

use super::arguments::{MaybeFiller, Milliseconds, Nested, Number, Pairs, StatusCode, arguments, missing, wrong};
use super::curl::Pasted;
use super::request_parts::{MOST_REDIRECTS, MOST_RETRIES, add_header, basic};
use crate::call::{Content, Data, RequestSpec, Target};
use crate::error::{Result, invalid, quote_start};
use crate::fetch::{Retry, check_url};

arguments! {
    pub struct RequestArguments {
        /// http(s) URL; with profile, may be a path
        url: Option<MaybeFiller<String>>,
        /// For request and as_curl (default GET)
        method: Option<String>,
        /// Header names to values
        headers: Option<Pairs>,
        /// Added to the URL; an array repeats its key
        query: Option<Pairs>,
        body: BodyArguments,
        /// A curl command, in place of url, method, headers and body
        pub curl: Option<Pasted>,
        /// Name of the user's stored credentials
        profile: Option<String>,
        /// Bearer token
        bearer: Option<String>,
        /// Basic auth
        basic_auth: Option<Nested<Account>>,
        session: SessionArguments,
        /// Per hop, in ms (default 30000)
        timeout: Option<Milliseconds>,
        /// Default true
        follow_redirects: Option<bool>,
        /// Default 5
        max_redirects: Option<Number<MOST_REDIRECTS>>,
        /// false skips TLS checks if the user allows (default true)
        reject_unauthorized: Option<bool>,
        /// Retry failures (default: none)
        retry: Option<Nested<RetryArguments>>,
    }
}

arguments! {
    struct Account {
        /// User
        user: Option<String>,
        /// Password
        password: Option<String>,
    }
}

arguments! {
    struct RetryArguments {
        /// Further attempts (default 3)
        max: Option<Number<MOST_RETRIES>>,
        /// Default [502,503,504]
        on_status: Option<Vec<StatusCode>>,
        /// First wait; doubles (default 500)
        backoff_ms: Option<Milliseconds>,
        /// Longest wait (default 10000)
        max_backoff_ms: Option<Milliseconds>,
    }
}

arguments! {
    /// Models mix the two names up, and neither can mean anything else.
    pub struct SessionArguments {
        /// Session id or name, for cookies
        session: Option<String>,
        /// session_create, session_close: name or id
        session_id: Option<String>,
    }
}

impl SessionArguments {
    pub fn id_or_name(self) -> Option<String> {
        self.session.or(self.session_id)
    }
}

impl RequestArguments {
    /// `verb` is the method that the action's own name gives. The arguments win over a pasted command's options.
    pub fn into_spec(self, verb: Option<&str>) -> Result<RequestSpec> {
        let url = self.url.and_then(MaybeFiller::unless_filler);
        let is_pasted = self.curl.is_some();
        let pasted = self.curl.unwrap_or_default();
        let named_method = agreed_method([verb, self.method.as_deref(), pasted.method.as_deref()])?;
        let takes_body = !is_pasted && named_method.as_ref().is_some_and(|method| !method.is_safe());
        let body = self.body.choose(takes_body)?;
        if is_pasted && let Some(name) = body.as_ref().map(|body| body.argument).or(url.as_ref().map(|_| "url")) {
            return Err(invalid(format!("`curl` takes the place of `{name}`; give only one of them")));
        }

        // An unknown profile is found out later, when config.toml is at hand.
        let target = target(pasted.url.or(url), self.profile, is_pasted)?;
        let mut query = pasted.query;
        query.extend(self.query.and_then(encode_query));

        let mut headers = pasted.headers;
        for (name, value) in self.headers.unwrap_or_default().0 {
            add_header(&mut headers, &name, &value)?;
        }
        authorize(&mut headers, self.bearer, self.basic_auth)?;

        let content = body.map_or(pasted.content, |body| body.into_content(&mut headers));
        let method = match (named_method.or(pasted.implied_method), &content) {
            (Some(method), _) => method,
            (None, Content::None) => Method::GET,
            (None, _) if is_pasted => Method::POST,
            (None, _) => {
                return Err(invalid("a body needs a method: use action `post`, `put` or `patch`, or set `method`"));
            }
        };

        let timeout = self.timeout.map(Duration::from).or(pasted.max_time);
        Ok(RequestSpec {
            method,
            target,
            query,
            headers,
            content,
            session: self.session.id_or_name(),
            timeout: timeout.filter(|timeout| !timeout.is_zero()),
            follow_redirects: self.follow_redirects.or(pasted.follows_redirects.then_some(true)),
            max_redirects: self.max_redirects.map(Number::count).or(pasted.max_redirects),
            retry: self.retry.map(|Nested(retry)| retry.into()).or(pasted.retry),
            skip_verification: self.reject_unauthorized.map_or(pasted.is_insecure, |reject| !reject),
            http1_only: pasted.http1_only,
            decode: pasted.is_compressed.then_some(true),
        })
    }
}

impl From<RetryArguments> for Retry {
    fn from(given: RetryArguments) -> Self {
        let usual = Self::default();
        Self {
            max: given.max.map_or(usual.max, |Number(max)| max as u32),
            on_status: given.on_status.map(|listed| listed.into_iter().map(|StatusCode(status)| status).collect()),
            backoff: given.backoff_ms.map_or(usual.backoff, Into::into),
            max_backoff: given.max_backoff_ms.map_or(usual.max_backoff, Into::into),
        }
    }
}

/// curl takes a URL with no scheme for http.
fn target(url: Option<String>, profile: Option<String>, may_lack_scheme: bool) -> Result<Target> {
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

/// A space is written `%20`, since only some servers read `+` as one.
fn encode_query(Pairs(pairs): Pairs) -> Option<Data> {
    let encoded = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    (!encoded.is_empty()).then(|| Data::of(encoded.replace('+', "%20")))
}

/// The one method that all who name one agree on.
fn agreed_method(named: [Option<&str>; 3]) -> Result<Option<Method>> {
    let mut names = named.into_iter().flatten().map(|name| name.trim().to_uppercase());
    let Some(first) = names.next() else { return Ok(None) };
    if let Some(other) = names.find(|name| *name != first) {
        return Err(invalid(format!(
            "the call names both {} and {}; give one method",
            quote_start(&first),
            quote_start(&other)
        )));
    }
    match first.parse() {
        Ok(Method::CONNECT) | Err(_) => {
            Err(invalid(format!("`{}` is not a method that can be sent", quote_start(&first))))
        }
        Ok(method) => Ok(Some(method)),
    }
}

fn authorize(headers: &mut HeaderMap, bearer: Option<String>, basic_auth: Option<Nested<Account>>) -> Result<()> {
    let account = basic_auth.map(|Nested(account)| account).filter(|it| it.user.is_some() || it.password.is_some());
    let value = match (bearer, account) {
        (None, None) => return Ok(()),
        (Some(_), Some(_)) => return Err(invalid("give `bearer` or `basic_auth`, not both")),
        (Some(token), None) => {
            if !token.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
                return Err(wrong("bearer", "printable ASCII on one line"));
            }
            HeaderValue::try_from(format!("Bearer {token}")).map_err(invalid)?
        }
        (None, Some(Account { user, password })) => {
            let user = user.unwrap_or_default();
            if user.contains(':') {
                return Err(wrong("basic_auth.user", "free of colons"));
            }
            basic(&format!("{user}:{}", password.unwrap_or_default()))
        }
    };
    headers.insert(header::AUTHORIZATION, value);
    Ok(())
}
