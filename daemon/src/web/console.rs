//! `/console/`: the daemon's page, and the data behind it.

use axum::Json;
use axum::response::{IntoResponse, Redirect, Response};
use http::{Method, header};
use http_mcp_proto::Table;
use serde_json::json;

use super::{Refusal, Web};
use crate::error::{Error, Kind, Result};

const HISTORY_SHOWN: u32 = 200;
const POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../console/", $name)))),*] };
}

const FILES: &[(&str, &str)] =
    &embed!["index.html", "console.css", "main.js", "api.js", "views.js", "dom.js", "format.js"];

pub fn page(path: &str) -> Result<Response, Refusal> {
    let name = match path.strip_prefix('/') {
        None => return Ok(Redirect::permanent("/console/").into_response()),
        Some("") => "index.html",
        Some(name) => name,
    };
    let (_, content) = FILES.iter().find(|(file, _)| *file == name).ok_or_else(not_found)?;
    let content_type = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
    let headers = [
        (header::CONTENT_TYPE, &*content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, *content).into_response())
}

pub async fn api(web: &Web, method: &Method, path: &str) -> Result<Response> {
    let answer = match (method, path, path.strip_prefix("/cancel/")) {
        (&Method::POST, _, Some(id)) => json!({ "cancelled": web.cancel(id).await? }),
        (&Method::GET, "/state", _) => {
            let (profiles, config_error) = web
                .table(Table::Profiles, None)
                .await
                .map_or_else(|error| (json!([]), Some(error.message)), |it| (it, None));
            json!({
                "status": web.status(),
                "calls": web.toolbox.services.ledger.running(),
                "jobs": web.table(Table::Jobs, None).await?,
                "sessions": web.table(Table::Sessions, None).await?,
                "tokens": web.table(Table::Tokens, None).await?,
                "profiles": profiles,
                "history": web.table(Table::History, Some(HISTORY_SHOWN)).await?,
                "config_error": config_error,
            })
        }
        _ => return Err(not_found()),
    };
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(answer)).into_response())
}

fn not_found() -> Error {
    Kind::NotFound.because("the console has no such page")
}
