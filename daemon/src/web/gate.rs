//! What every request must pass: the Host and Origin checks, CORS, and the limit on its body.

use std::net::SocketAddr;
use std::time::Duration;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body;

use super::refusal::Refusal;
use crate::config::WebConfig;
use crate::error::{Because, Kind, Result, invalid};

const BODY_PATIENCE: Duration = Duration::from_secs(60);

/// The listed origin that a request came from, if it did.
pub struct Cors(Option<HeaderValue>);

/// A page on another site can point its own name at 127.0.0.1, but cannot fake these two headers.
pub fn check(request: &Request, address: SocketAddr, config: &WebConfig) -> Result<Cors> {
    let mut hosts = request.headers().get_all(header::HOST).iter();
    let host = hosts.next().filter(|_| hosts.next().is_none()).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, "80"));
    let is_our_name =
        name.eq_ignore_ascii_case("localhost") || name.trim_matches(['[', ']']).parse() == Ok(address.ip());
    if !is_our_name
        || port.parse() != Ok(address.port())
        || request.uri().authority().is_some_and(|authority| authority != host)
    {
        return Err(Kind::Blocked.because(format!("the Host header is not this listener's; use http://{address}")));
    }
    match request.headers().get(header::ORIGIN) {
        None => Ok(Cors(None)),
        Some(origin) if origin.as_bytes().strip_prefix(b"http://") == Some(host.as_bytes()) => Ok(Cors(None)),
        Some(origin) if config.origins.iter().any(|listed| origin == listed) => Ok(Cors(Some(origin.clone()))),
        Some(_) => {
            Err(Kind::Blocked.because("this page's origin is not listed; the user can add it to `origins` under [web]"))
        }
    }
}

impl Cors {
    pub fn preflight(&self, request: &Request) -> Option<Response> {
        let asked = |name| request.headers().get(name).cloned();
        let method = asked(header::ACCESS_CONTROL_REQUEST_METHOD)
            .filter(|_| self.0.is_some() && request.method() == Method::OPTIONS)?;
        let allowed = [(header::ACCESS_CONTROL_ALLOW_METHODS, method), (header::ACCESS_CONTROL_MAX_AGE, 600.into())];
        let headers =
            asked(header::ACCESS_CONTROL_REQUEST_HEADERS).map(|names| [(header::ACCESS_CONTROL_ALLOW_HEADERS, names)]);
        Some((StatusCode::NO_CONTENT, allowed, headers, ()).into_response())
    }

    pub fn apply(self, mut response: Response) -> Response {
        let headers = response.headers_mut();
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        if let Some(origin) = self.0 {
            let names: Vec<_> = headers.keys().map(|name| name.as_str()).collect();
            let exposed = HeaderValue::try_from(names.join(", ")).expect("header names are ASCII");
            headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.append(header::VARY, HeaderValue::from_static("origin"));
        }
        response
    }
}

pub async fn read_body(request: Request, limit: usize) -> Result<(Parts, Bytes), Refusal> {
    let too_large =
        || Kind::TooLarge.because(format!("the body is over {limit} bytes; the user can raise `max_body` under [web]"));
    let (head, body) = request.into_parts();
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large().into());
    }
    match tokio::time::timeout(BODY_PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok((head, body.to_bytes())),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large().into()),
        Ok(Err(error)) => Err(invalid(format!("the request's body broke off: {error}")).into()),
        Err(_) => {
            Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, Kind::Timeout.because("the request's body took over 60 s")))
        }
    }
}
