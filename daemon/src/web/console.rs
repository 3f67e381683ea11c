//! The files of the daemon's own page.

use axum::response::{IntoResponse, Response};
use http::header;

use super::refusal::Refusal;
use crate::error::{Because, Kind};

const POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../console/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embed![
    "accounts.js",
    "actions.js",
    "api.js",
    "approvals.js",
    "console.css",
    "dom.js",
    "format.js",
    "history.css",
    "history.js",
    "index.html",
    "key.js",
    "main.js",
    "parts.js",
    "search.js",
    "status.js",
    "steady.js",
    "work.js"
];

pub fn file(name: &str) -> Result<Response, Refusal> {
    let Some((_, content)) = FILES.iter().find(|(file, _)| *file == name) else {
        return Err(Kind::NotFound.because("the console has no such page").into());
    };
    let content_type = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
    let headers = [
        (header::CONTENT_TYPE, &*content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, *content).into_response())
}
