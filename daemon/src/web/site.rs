//! What every route works with, and how a request with a key is let in.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, StatusCode, header};
use http_body_util::BodyExt;

use super::endpoint::Endpoint;
use super::gate;
use super::refusal::Refusal;
use crate::admin::Admin;
use crate::call::Services;
use crate::config::ConfigFile;
use crate::error::{Because, Kind};
use crate::keys::{Key, Pass};
use crate::reply::Output;

pub struct Site {
    pub config: Arc<ConfigFile>,
    pub services: Arc<Services>,
    pub admin: Arc<Admin>,
    pub endpoint: Endpoint,
}

pub fn origin(address: SocketAddr) -> String {
    format!("http://{address}")
}

impl Site {
    /// Has `serve` answer the request, if its key has `scope`. The request counts as open until its response ends.
    pub async fn with_key<F>(
        &self,
        request: Request,
        scope: &str,
        serve: impl FnOnce(Arc<Key>, Parts, Bytes) -> F,
    ) -> Result<Response, Refusal>
    where
        F: Future<Output = crate::error::Result<Response>>,
    {
        let config = self.config.last_good()?;
        let key = bearer(request.headers()).and_then(|secret| self.admin.keys.find(secret)).ok_or_else(no_key)?;
        let pass = key.admit(scope, &config.web).await?;
        let (head, body) = gate::read_body(request, config.web.max_body).await?;
        let response = serve(Arc::clone(&pass.key), head, body).await?;
        Ok(response.map(|body| hold_during(pass, body)))
    }

    /// The one way that JSON of our own leaves the listener.
    pub async fn json(&self, output: Output) -> Response {
        let json = self.services.redact(output).await.into_json().await;
        ([(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")], json).into_response()
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, key) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| key.trim())
}

fn no_key() -> Refusal {
    let problem = "the key is missing, unknown or expired; send `Authorization: Bearer KEY` with one from \
                   `http-mcp key create` or `http-mcp open`";
    Refusal::new(StatusCode::UNAUTHORIZED, Kind::Blocked.because(problem))
}

fn hold_during(pass: Pass, body: Body) -> Body {
    Body::new(body.map_err(move |error| {
        let _held = &pass;
        error
    }))
}
