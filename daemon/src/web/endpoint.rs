//! `/mcp`: our own tools over Streamable HTTP.

use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::request::Parts;
use http_body_util::Full;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::revision;
use crate::error::{Because, Kind, Result};
use crate::keys::Key;
use crate::mcp::{Handler, message};
use crate::tool::Toolbox;
use crate::{json, offload};

const MOST_SESSIONS: usize = 2048;
const SESSION_IDLE: Duration = Duration::from_secs(3600);
/// rmcp holds each answer this long for a client whose stream broke, which comes back after 3 s, and
/// looks through them all at every message.
const RESUMABLE_FOR: Duration = Duration::from_secs(5);

pub struct Endpoint {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
}

impl Endpoint {
    pub fn new(toolbox: Arc<Toolbox>) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE);
        sessions.session_config.completed_cache_ttl = RESUMABLE_FOR;
        let sessions = Arc::new(sessions);
        // `gate` has already checked Host, Origin and size, by rules that follow config.toml.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX)
            .with_json_response(true);
        let handler = move || Ok(Handler::for_web(Arc::clone(&toolbox)));
        Self { service: StreamableHttpService::new(handler, Arc::clone(&sessions), config), sessions }
    }

    pub async fn serve(&self, key: Arc<Key>, mut head: Parts, body: Bytes) -> Result<Response> {
        if revision::opens_session(&head.headers) && self.sessions.sessions.read().await.len() >= MOST_SESSIONS {
            return Err(Kind::Busy
                .because(format!("{MOST_SESSIONS} MCP sessions are open; end those that are done with DELETE")));
        }
        let body = offload::blocking_if_large(body.len(), || lighten(body)).await?;
        head.extensions.insert(key.holder.clone());
        Ok(Box::pin(self.service.handle(http::Request::from_parts(head, Full::new(body)))).await.into_response())
    }
}

/// rmcp would build the tree of a large `json` argument, and on the thread that all agents share.
fn lighten(body: Bytes) -> Result<Bytes> {
    json::check_size(&body).map_err(|error| Kind::TooLarge.because(format!("the message is too large: {error}")))?;
    Ok(message::with_large_json_as_text(&body).map_or(body, |message| json::text(&message).into()))
}
