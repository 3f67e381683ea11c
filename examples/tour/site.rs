//! A small site with a login, an OAuth2 API, a rate limit and a paged listing.

use std::net::SocketAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

static TOKENS_ISSUED: AtomicU32 = AtomicU32::new(0);

pub fn start() -> Result<SocketAddr> {
    let routes = Router::new()
        .route("/login", post(async || ([("set-cookie", "user=demo; HttpOnly")], Redirect::to("/me"))))
        .route("/me", get(me))
        .route("/token", post(token))
        .route("/api/whoami", get(whoami))
        .route("/busy", get(busy))
        .route("/items/{page}", get(items));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    Ok(address)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

async fn me(headers: HeaderMap) -> Result<String, StatusCode> {
    header(&headers, "cookie")
        .strip_prefix("user=")
        .map(|user| format!("Logged in as {user}."))
        .ok_or(StatusCode::UNAUTHORIZED)
}

async fn token() -> Json<Value> {
    Json(
        json!({ "access_token": format!("tour-token-{}", TOKENS_ISSUED.fetch_add(1, Ordering::Relaxed)), "expires_in": 3600 }),
    )
}

async fn whoami(headers: HeaderMap) -> String {
    format!("You sent {}. Tokens issued: {}.", header(&headers, "authorization"), TOKENS_ISSUED.load(Ordering::Relaxed))
}

/// Refuses everybody for about a second from its first request.
async fn busy() -> Response {
    static FIRST: OnceLock<Instant> = OnceLock::new();
    if FIRST.get_or_init(Instant::now).elapsed() < Duration::from_millis(900) {
        return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], "Come back in a second.").into_response();
    }
    "Thanks for waiting.".into_response()
}

async fn items(Path(page): Path<u32>) -> impl IntoResponse {
    let item = |id: u32| json!({ "id": id, "name": format!("Item {id}"), "stock": id % 97, "notes": "Words that nobody asked for. ".repeat(9) });
    let next = (page < 3).then(|| [("link", format!("</items/{}>; rel=next", page + 1))]);
    (next, Json((1..=100).map(|row| item((page - 1) * 100 + row)).collect::<Value>()))
}
