//! The user's own app, from `static_dir`. No key guards these files.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http_mcp_proto::Home;
use percent_encoding::percent_decode_str;
use tower_http::services::ServeDir;

use crate::config::{Config, resolve_path};
use crate::error::{Because, Error, Kind, Result};

pub async fn serve(request: Request, config: &Config, home: &Home) -> Result<Response> {
    if config.web.static_dir.is_none() && request.uri().path() == "/" {
        return Ok(axum::response::Redirect::temporary("/console/").into_response());
    }
    let written = config.web.static_dir.as_ref().ok_or_else(nothing_here)?;
    if is_hidden(request.uri().path()) {
        return Err(nothing_here());
    }
    let folder = resolve_path(written, &config.folder).canonicalize().map_err(|error| {
        Kind::NotFound.because(format!("`static_dir` cannot be read: {error}; build your app there, or mend the path"))
    })?;
    for ours in [&home.config_folder, &home.state_folder] {
        if ours.canonicalize().is_ok_and(|ours| ours.starts_with(&folder)) {
            let problem =
                "`static_dir` holds http-mcp's own files, which would be served to anybody; use a folder of its own";
            return Err(Kind::Config.because(problem));
        }
    }
    Ok(ServeDir::new(folder).try_call(request).await.map_err(|_| nothing_here())?.into_response())
}

/// `.env` or `.git` is seldom meant to be served.
fn is_hidden(path: &str) -> bool {
    let path = percent_decode_str(path).decode_utf8_lossy();
    path.split(['/', '\\']).any(|segment| segment.starts_with('.') && segment != ".well-known")
}

fn nothing_here() -> Error {
    Kind::NotFound.because("nothing is here; the console is at /console/, and an app's files come from `static_dir`")
}
