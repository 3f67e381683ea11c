//! A WebSocket, opened by an ordinary request so that the guard, the jar and a profile's rules all apply.

use http::{HeaderValue, header};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::{Request, Response};
use crate::error::{Because, Kind, Result};

pub type WebSocket = WebSocketStream<reqwest::Upgraded>;

pub fn ask_for_websocket(request: &mut Request) {
    request.http1_only = true;
    request.max_redirects = None;
    let headers = &mut request.headers;
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    headers.insert(header::SEC_WEBSOCKET_VERSION, 13.into());
    headers.insert(header::SEC_WEBSOCKET_KEY, generate_key().try_into().expect("base64 is ASCII"));
    // Compressed messages could not be read.
    headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
}

/// `None` if the server answered as to a plain request.
pub async fn open_websocket(
    request: &Request,
    response: &mut Response,
    longest_message: usize,
) -> Result<Option<WebSocket>> {
    let Some(switched) = response.switched.take() else { return Ok(None) };
    let expected = request.headers.get(header::SEC_WEBSOCKET_KEY).map(|key| derive_accept_key(key.as_bytes()));
    let refused =
        || Kind::Protocol.because("the server switched protocols, but not to a WebSocket, so nothing was sent");
    if response.header(header::SEC_WEBSOCKET_ACCEPT) != expected.as_deref() {
        return Err(refused());
    }
    let connection = switched.into_inner().upgrade().await.map_err(|_| refused())?;
    let config =
        WebSocketConfig::default().max_message_size(Some(longest_message)).max_frame_size(Some(longest_message));
    Ok(Some(WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await))
}
