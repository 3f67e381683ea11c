//! A small site with a login form, an OAuth2 API, an MCP server, a rate limit and a paged listing.

use std::net::SocketAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

const LOGIN_FORM: &str = "<form method=post><input type=hidden name=csrf value=4f1c><input name=user></form>";

static TOKENS_ISSUED: AtomicU32 = AtomicU32::new(0);

pub fn start() -> Result<SocketAddr> {
    let routes = Router::new()
        .route("/login", get(Html(LOGIN_FORM)).post(log_in))
        .route("/me", get(me))
        .route("/token", post(token))
        .route("/api/whoami", get(whoami))
        .route("/api/openapi.json", get(openapi))
        .route("/api/items/{id}", get(async |Path(id)| Json(item(id))).delete(StatusCode::NO_CONTENT))
        .route("/mcp", post(mcp))
        .route("/busy", get(busy))
        .route("/list/{page}", get(list));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    Ok(address)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

async fn log_in(form: String) -> Result<impl IntoResponse, StatusCode> {
    let user = form.strip_prefix("csrf=4f1c&user=").ok_or(StatusCode::FORBIDDEN)?;
    Ok(([("set-cookie", format!("user={user}; HttpOnly"))], Redirect::to("/me")))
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

fn item(id: u32) -> Value {
    json!({ "id": id, "name": format!("Item {id}"), "stock": id % 97, "notes": "Words that nobody asked for. ".repeat(9) })
}

async fn list(Path(page): Path<u32>) -> impl IntoResponse {
    let next = (page < 3).then(|| [("link", format!("</list/{}>; rel=next", page + 1))]);
    (next, Json((1..=100).map(|row| item((page - 1) * 100 + row)).collect::<Value>()))
}

async fn openapi() -> Json<Value> {
    let paths = json!({
        "/whoami": { "get": { "summary": "Get the authenticated user" } },
        "/items/{id}": { "get": { "summary": "Get an item" }, "delete": { "summary": "Delete an item" } },
    });
    Json(json!({ "openapi": "3.1.0", "info": { "title": "Shop" }, "paths": paths }))
}

async fn mcp(headers: HeaderMap, Json(message): Json<Value>) -> Result<Json<Value>, StatusCode> {
    if header(&headers, "authorization") != "Bearer tour-tracker-token" {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let result = match message["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "tracker", "version": "1" },
        }),
        Some("tools/call") => json!({ "content": [{ "type": "text", "text": "3 issues are open." }] }),
        _ if message["id"].is_null() => return Err(StatusCode::ACCEPTED),
        _ => return Err(StatusCode::BAD_REQUEST),
    };
    Ok(Json(json!({ "jsonrpc": "2.0", "id": message["id"], "result": result })))
}
