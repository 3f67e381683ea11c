//! HTTP Digest authentication (RFC 7616).

use http::{HeaderMap, header};
use http_auth::{PasswordClient, PasswordParams};
use secrecy::{ExposeSecret, SecretString};
use url::Position;

use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::{Credentials, Request, Segment};

/// A server's challenge, which serves for the rest of one call.
pub struct Challenge(PasswordClient);

impl Challenge {
    /// `None` unless the server asks for Digest. It is never answered in Basic, which would show the password.
    pub fn in_headers(headers: &HeaderMap) -> Option<Self> {
        let challenges = headers.get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        challenges.fold(PasswordClient::builder(), |builder, text| builder.challenges(text)).build().ok().map(Self)
    }

    /// The `Authorization` for this hop.
    pub fn answer(
        &mut self,
        request: &Request,
        credentials: &Credentials,
        username: &str,
        password: &SecretString,
    ) -> Result<String> {
        let mut url = request.url.clone();
        credentials.apply(&mut url, &mut HeaderMap::new());
        let params = PasswordParams {
            username,
            password: password.expose_secret(),
            uri: &url[Position::BeforePath..Position::AfterQuery],
            method: request.method.as_str(),
            body: None,
        };
        let body = match request.payload.segments() {
            [] => Some(&[][..]),
            [Segment::Bytes(bytes)] => Some(&bytes[..]),
            _ => None,
        };
        // As curl does, the body is hashed only for a server that insists.
        let answer = self.0.respond(&params).or_else(|_| self.0.respond(&PasswordParams { body, ..params }));
        answer.map_err(|cause| {
            Kind::Protocol.because(format!("cannot answer the server's Digest challenge: {}", quote_start(&cause)))
        })
    }
}

/// The part of an answer against which a password could be guessed.
pub fn hash_in(answer: &str) -> &str {
    answer.split("response=\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap_or(answer)
}
