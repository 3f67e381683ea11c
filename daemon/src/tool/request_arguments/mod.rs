//! The arguments that describe a request, and the spec that they come to.

mod body;
mod form_fields;
mod template;

use std::time::Duration;

pub use body::AnyText;
use body::BodyArguments;
use http::{HeaderMap, HeaderValue, Method, header};
pub use template::{Changes, GAP, Template, target};

use super::arguments::{MaybeFiller, Milliseconds, Nested, Number, Pairs, StatusCode, arguments, wrong};
use super::curl::Pasted;
use super::request_parts::{MOST_REDIRECTS, MOST_RETRIES, add_header};
use crate::call::{Content, RequestSpec, Target};
use crate::error::{Result, invalid, quote_start};
use crate::fetch::Retry;
use crate::fetch::basic;

arguments! {
    pub struct RequestArguments {
        /// With profile, may be a path
        url: Option<MaybeFiller<String>>,
        /// Default GET
        method: Option<String>,
        /// Names to values
        headers: Option<Pairs>,
        /// Added to the URL
        query: Option<Pairs>,
        body: BodyArguments,
        /// A curl command, in place of url and body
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
        /// false skips TLS checks if allowed
        reject_unauthorized: Option<bool>,
        /// Retry failures
        retry: Option<Nested<RetryArguments>>,
        /// Show each hop as sent
        trace: Option<bool>,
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
    /// With `is_for_form`, the page is fetched by GET, and its form names the method.
    pub fn into_template(self, verb: Option<Method>, is_for_form: bool) -> Result<Template> {
        let url = self.url.and_then(MaybeFiller::unless_filler);
        let is_pasted = self.curl.is_some();
        let pasted = self.curl.unwrap_or_default();
        let named_method =
            agreed_method([verb.as_ref().map(Method::as_str), self.method.as_deref(), pasted.method.as_deref()])?;
        let takes_body = !is_pasted && named_method.as_ref().is_some_and(|method| !method.is_safe());
        let body = self.body.choose(takes_body)?;
        let own_body = if is_for_form { None } else { body.as_ref() };
        if is_pasted && let Some(name) = own_body.map(|body| body.argument).or(url.as_ref().map(|_| "url")) {
            return Err(invalid(format!("`curl` takes the place of `{name}`; give only one of them")));
        }

        let mut own_headers = http::HeaderMap::new();
        for (name, value) in self.headers.unwrap_or_default().0 {
            add_header(&mut own_headers, &name, &value)?;
        }
        let mut headers = pasted.headers;
        headers.extend(own_headers);
        authorize(&mut headers, self.bearer, self.basic_auth)?;

        let has_pasted_body = !matches!(pasted.content, Content::None);
        let method = named_method.or(pasted.implied_method).or(has_pasted_body.then_some(Method::POST));
        if is_for_form
            && (has_pasted_body || method.as_ref().is_some_and(|it| ![Method::GET, Method::POST].contains(it)))
        {
            return Err(invalid("`submit` takes its method from the form, and its values from `form` or `multipart`"));
        }

        let timeout = self.timeout.map(Duration::from).or(pasted.max_time);
        let has_method = method.is_some();
        let method = if is_for_form { Method::GET } else { method.unwrap_or(Method::GET) };
        let no_target_yet = Target::InProfile { profile: String::new(), path: String::new() };
        let spec = RequestSpec {
            query: pasted.query,
            headers,
            content: pasted.content,
            session: self.session.id_or_name(),
            timeout: timeout.filter(|timeout| !timeout.is_zero()),
            follow_redirects: self.follow_redirects.or(pasted.follows_redirects.then_some(true)),
            max_redirects: self.max_redirects.map(Number::count).or(pasted.max_redirects),
            retry: self.retry.map(|Nested(retry)| retry.into()).or(pasted.retry),
            skip_verification: self.reject_unauthorized.map_or(pasted.is_insecure, |reject| !reject),
            http1_only: pasted.http1_only,
            decode: pasted.is_compressed.then_some(true),
            is_traced: self.trace.unwrap_or(pasted.is_verbose),
            ..RequestSpec::new(method, no_target_yet)
        };
        let query = self.query.and_then(template::query_data);
        Ok(Template {
            spec,
            url: pasted.url.or(url),
            profile: self.profile,
            query,
            body,
            has_method,
            is_pasted,
            is_for_form,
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
            basic(format!("{user}:{}", password.unwrap_or_default()))
        }
    };
    headers.insert(header::AUTHORIZATION, value);
    Ok(())
}
