//! Turns the HTTP stack's nested errors into ours. No message holds a URL, since its query may be secret.

use std::error::Error as StdError;
use std::io;

use rustls::{AlertDescription, CertificateError};
use url::Url;

use super::payload::UnreadableUpload;
use super::resolver::Unresolved;
use super::retry::FailureStage;
use crate::error::{Because, Error, Kind};
use crate::guard::Refusal;

pub const STILL_VERIFIED: &str =
    "TLS was still verified: `reject_unauthorized: false` needs the user to set HTTP_ALLOW_INSECURE_TLS=1";
const LOST: &str = "the connection was lost";

/// An attempt's error, and whether another attempt could do better.
pub struct Failure {
    pub(super) error: Error,
    /// `None` for an error that no repeat would mend.
    pub(super) stage: Option<FailureStage>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, stage: None }
    }
}

impl Failure {
    pub(super) fn new(error: Error, stage: FailureStage) -> Self {
        Self { stage: error.is_transient().then_some(stage), error }
    }

    pub fn body_broke_off(error: Error) -> Self {
        Self::new(error, FailureStage::BodyBrokeOff)
    }

    pub fn cannot_resume() -> Self {
        Self::new(Kind::Protocol.because("the server did not send the rest of the file"), FailureStage::CannotResume)
    }
}

/// How far a request got before `error`.
pub(super) fn stage(error: &reqwest::Error, may_be_sent: bool, has_dialled: bool) -> FailureStage {
    if error.is_connect() {
        return FailureStage::NotSent;
    }
    if let Some(said) = find::<h2::Error>(error).filter(|error| error.is_remote()) {
        // RFC 9113 §8.7. h2 gives a GOAWAY only to the streams that it names as unprocessed.
        return match said.reason() {
            Some(h2::Reason::HTTP_1_1_REQUIRED) => FailureStage::NeedsHttp1,
            Some(h2::Reason::REFUSED_STREAM) => FailureStage::NotProcessed,
            _ if said.is_go_away() => FailureStage::NotProcessed,
            _ => FailureStage::Unanswered,
        };
    }
    if !may_be_sent {
        FailureStage::NotProcessed
    } else if has_dialled || is_bad_http(error) {
        FailureStage::Unanswered
    } else {
        FailureStage::StaleConnection
    }
}

pub(super) fn explain(error: &reqwest::Error, url: &Url) -> Error {
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
    let cause = root_cause(error);
    if let Some(refusal) = find::<Refusal>(error) {
        refusal.explain(url)
    } else if let Some(unresolved) = find::<Unresolved>(error) {
        Kind::Dns.because(unresolved)
    } else if let Some(upload) = find::<UnreadableUpload>(error) {
        Kind::File.because(upload)
    } else if let Some(tls) = find::<rustls::Error>(error) {
        Kind::Tls.because(format!("TLS with {host} failed: {}", explain_tls(tls)))
    } else if error.is_builder() {
        Kind::InvalidArgument.because(format!("the URL cannot be sent: {cause}"))
    } else if error.is_connect() {
        Kind::Connect.because(format!("cannot connect to {host}: {cause}; check the address, and any proxy"))
    } else if is_bad_http(error) {
        Kind::Protocol.because(format!("{host} did not answer in valid HTTP: {cause}"))
    } else {
        Kind::Protocol.because(format!("{LOST} before {host} answered: {cause}"))
    }
}

fn is_bad_http(error: &reqwest::Error) -> bool {
    find::<hyper::Error>(error).is_some_and(hyper::Error::is_parse)
}

pub(super) fn explain_broken_body(error: &io::Error) -> Error {
    match find::<reqwest::Error>(error) {
        Some(_) => Kind::Protocol.because(format!("{LOST} in the middle of the body: {}", root_cause(error))),
        None if error.kind() == io::ErrorKind::Unsupported => Kind::Protocol.because(error),
        None => Kind::Protocol.because(format!("the body is not in its stated Content-Encoding: {error}")),
    }
}

pub(super) fn is_unannounced_close(error: &io::Error) -> bool {
    causes(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|it| it.kind() == io::ErrorKind::UnexpectedEof)
}

/// Compressed data that lacks its trailer, or has stray bytes after it.
pub(super) fn is_ragged_end_of_coding(error: &io::Error) -> bool {
    // The decoders tell these apart only in words.
    let is_ragged = ["gzip header", "unexpected BufError"].iter().any(|words| error.to_string().contains(words));
    find::<reqwest::Error>(error).is_none() && (error.kind() == io::ErrorKind::UnexpectedEof || is_ragged)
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
        rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }) if presented.is_empty() => {
            "its certificate lists no host; it must be issued again with a subjectAltName".into()
        }
        rustls::Error::InvalidCertificate(CertificateError::Other(cause)) => match format!("{cause:?}") {
            name if name.contains("CaUsedAsEndEntity") => {
                "its certificate is self-signed and not trusted; name that file in SSL_CERT_FILE or in a profile's ca_file".into()
            }
            name if name.contains("UnsupportedCertVersion") => {
                "its certificate is of X.509 version 1; it must be issued again with a subjectAltName".into()
            }
            _ => error.to_string(),
        },
        rustls::Error::InvalidCertificate(CertificateError::UnsupportedSignatureAlgorithmContext { .. }) => {
            "its certificate is signed by SHA-1 or with a key under 2,048 bits; it must be issued again".into()
        }
        rustls::Error::PeerIncompatible(_)
        | rustls::Error::AlertReceived(AlertDescription::ProtocolVersion | AlertDescription::HandshakeFailure) => format!(
            "{error}; it may want a client certificate, or offer only TLS 1.0, 1.1 or old ciphers, which are not supported"
        ),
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
    match causes(error).last() {
        // reqwest's own text quotes the URL.
        Some(root) if !root.is::<reqwest::Error>() => root.to_string(),
        _ => "no reason was given".into(),
    }
}
