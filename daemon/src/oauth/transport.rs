//! The oauth2 crate's HTTP client.

use futures_util::future::BoxFuture;
use http::{StatusCode, header};
use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::sync::Notify;

use super::Endpoint;
use super::provider_reply::Expected;
use crate::error::{Because, Error, Kind, Result};
use crate::fetch::Sender;
use crate::redact::{Secret, Secrets};

/// Carries one exchange.
pub struct Transport<'a> {
    endpoint: &'a Endpoint,
    sender: &'a Sender,
    expected: Expected,
    /// What the request holds, and an error must not.
    secrets: Secrets,
    /// Why the request failed. The crate's own errors lack the status, and may quote a token.
    failure: Mutex<Option<Error>>,
    polling_stopped: Notify,
}

impl<'a> Transport<'a> {
    pub fn new<'s>(
        endpoint: &'a Endpoint,
        sender: &'a Sender,
        expected: Expected,
        secrets: impl IntoIterator<Item = &'s SecretString>,
    ) -> Self {
        let secrets = secrets.into_iter().filter_map(|secret| Secret::new(secret.expose_secret())).collect();
        Self { endpoint, sender, expected, secrets, failure: Mutex::default(), polling_stopped: Notify::new() }
    }

    /// Runs one of the crate's exchanges over this transport.
    pub async fn outcome_of<T, E>(&self, exchange: impl Future<Output = Result<T, E>>) -> Result<T> {
        let response = tokio::select! {
            outcome = exchange => outcome.ok(),
            () = self.polling_stopped.notified() => None,
        };
        response.ok_or_else(|| self.take_failure())
    }

    /// Given to the crate as its way to sleep between polls, this ends the exchange instead.
    pub async fn stop_polling(&self) {
        self.polling_stopped.notify_one();
        std::future::pending().await
    }

    fn take_failure(&self) -> Error {
        let unusable = || Kind::Oauth.because("the provider's URL or its reply is not one that OAuth2 allows");
        self.failure.lock().take().unwrap_or_else(unusable)
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let (head, body) = request.into_parts();
        let basic =
            head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Basic "));
        let secrets = self.secrets.with(basic.and_then(Secret::new));
        let reply = self.endpoint.call(self.sender, head.method, head.headers, body, secrets).await;
        let error = match reply.and_then(|reply| reply.normalised(self.expected)) {
            Ok(fields) => return Ok(HttpResponse::new(fields.to_string().into())),
            Err(error) => self.failure.lock().insert(error).clone(),
        };
        // Some providers refuse with status 200, which the crate would take for a malformed token.
        let Some(code) = error.oauth_code() else { return Err(error) };
        let mut refusal = HttpResponse::new(json!({ "error": code }).to_string().into());
        *refusal.status_mut() = StatusCode::BAD_REQUEST;
        Ok(refusal)
    }
}

impl<'c> AsyncHttpClient<'c> for Transport<'_> {
    type Error = Error;
    type Future = BoxFuture<'c, Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
