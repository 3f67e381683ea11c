//! Turns the HTTP stack's nested errors into ours. No message holds a URL, since its query may be secret.

use std::error::Error as StdError;
use std::io;

use hyper_util::client::legacy;
use rustls::CertificateError;
use url::Url;

use super::Timeout;
use super::payload::UnreadableUpload;
use super::resolver::Unresolved;
use crate::error::{Error, Kind};
use crate::guard::Refusal;

pub(super) struct Failure {
    pub error: Error,
    /// Whether the server may have received the request.
    pub maybe_sent: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, maybe_sent: false }
    }
}

const LOST: &str = "the connection was lost";

pub(super) fn timed_out(timeout: Timeout) -> Error {
    let what = if matches!(timeout, Timeout::Whole(_)) { "no whole answer came within" } else { "nothing moved for" };
    Kind::Timeout
        .because(format!("{what} {} ms; raise `timeout` if the server is just slow", timeout.duration().as_millis()))
}

pub(super) fn explain(error: &legacy::Error, url: &Url) -> Error {
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
    if let Some(refusal) = find::<Refusal>(error) {
        refusal.explain(url)
    } else if let Some(unresolved) = find::<Unresolved>(error) {
        Kind::Dns.because(unresolved)
    } else if let Some(upload) = find::<UnreadableUpload>(error) {
        Kind::File.because(upload)
    } else if let Some(tls) = find::<rustls::Error>(error) {
        Kind::Tls.because(format!("TLS with {host} failed: {}", explain_tls(tls)))
    } else if error.is_connect() {
        Kind::Connect
            .because(format!("cannot connect to {host}: {}; check the address, and any proxy", root_cause(error)))
    } else if find::<hyper::Error>(error).is_some_and(hyper::Error::is_parse) {
        Kind::Protocol.because(format!("{host} did not answer in valid HTTP: {}", root_cause(error)))
    } else {
        Kind::Protocol.because(format!("{LOST} before {host} answered: {}", root_cause(error)))
    }
}

/// RFC 9113 §8.7: the server says that it did nothing with the request.
pub(super) fn was_turned_away(error: &legacy::Error) -> bool {
    find::<h2::Error>(error).filter(|error| error.is_remote()).is_some_and(|error| {
        error.reason() == Some(if error.is_go_away() { h2::Reason::NO_ERROR } else { h2::Reason::REFUSED_STREAM })
    })
}

pub(super) fn explain_broken_body(error: &io::Error) -> Error {
    match find::<hyper::Error>(error) {
        Some(_) => Kind::Protocol.because(format!("{LOST} in the middle of the body: {}", root_cause(error))),
        None => Kind::Protocol.because(format!("the body is not in its stated Content-Encoding: {error}")),
    }
}

fn explain_tls(error: &rustls::Error) -> String {
    match error {
        rustls::Error::InvalidCertificate(CertificateError::Expired | CertificateError::ExpiredContext { .. }) => {
            "its certificate has expired; the server must renew it".into()
        }
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "its certificate's issuer is not trusted; name the CA in SSL_CERT_FILE or in a profile's ca_file".into()
        }
        rustls::Error::InvalidMessage(_) => "it does not speak TLS on this port; try http://".into(),
        other => other.to_string(),
    }
}

/// An error and its causes. `io::Error::source` skips the error that it wraps, so that is unwrapped here.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => (*error).source(),
    })
}

fn find<'a, E: StdError + 'static>(error: &'a (dyn StdError + 'static)) -> Option<&'a E> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let root = causes(error).last().filter(|cause| !cause.is::<legacy::Error>());
    root.map_or_else(|| "no reason was given".into(), ToString::to_string)
}
