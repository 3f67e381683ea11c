//! The loopback listener, for browsers and other HTTP clients.

mod console;
mod endpoint;
mod farewell;
mod gate;
mod keys;
mod listener;
mod overview;
mod refusal;
mod relay;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http_mcp_proto::Home;
use keys::Keys;
use listener::Listener;
use parking_lot::Mutex;
use refusal::Refusal;
use tokio::sync::watch;
use tower_http::services::ServeDir;

use crate::clock::{self, Millis};
use crate::config::{Config, resolve_path};
use crate::error::{Kind, Result};
use crate::ids;
use crate::store::Store;
use crate::tool::Toolbox;

const DEFAULT_PORT: u16 = 7411;
const OPENED_KEY_TTL: &str = "1h";

pub struct Web {
    toolbox: Arc<Toolbox>,
    pub keys: Keys,
    endpoint: endpoint::Endpoint,
    listener: Mutex<Option<Listener>>,
    /// The `listen` that was last acted on.
    configured: Mutex<Option<SocketAddr>>,
    clients: watch::Receiver<usize>,
    started_at: Millis,
}

impl Web {
    pub async fn new(toolbox: Arc<Toolbox>, store: Store, clients: watch::Receiver<usize>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            keys: Keys::load(store).await?,
            endpoint: endpoint::Endpoint::new(&toolbox),
            toolbox,
            listener: Mutex::default(),
            configured: Mutex::default(),
            clients,
            started_at: clock::now(),
        }))
    }

    pub fn origin(&self) -> Option<String> {
        self.listener.lock().as_ref().map(|listener| format!("http://{}", listener.address))
    }

    /// Starts, moves or stops the listener if `listen` has changed. A taken port stops nothing else.
    pub fn follow_config(self: &Arc<Self>) {
        let Ok(config) = self.toolbox.services.config.current() else { return };
        if std::mem::replace(&mut *self.configured.lock(), config.web.listen) == config.web.listen {
            return;
        }
        self.close();
        if let Some(Err(error)) = config.web.listen.map(|address| self.listen(address)) {
            tracing::error!("{error}");
        }
    }

    /// `http-mcp open`: the listener's origin, and a short-lived key.
    pub async fn open(self: &Arc<Self>, scopes: Vec<String>) -> Result<(String, String)> {
        let configured = self.toolbox.services.config.current()?.web.listen;
        let origin = match (self.origin(), configured) {
            (Some(origin), _) => origin,
            (None, Some(address)) => self.listen(address)?,
            (None, None) => self
                .listen((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into())
                .or_else(|_| self.listen((Ipv4Addr::LOCALHOST, 0).into()))?,
        };
        Ok((origin, self.keys.create(ids::random::<4>("open-"), scopes, Some(OPENED_KEY_TTL)).await?))
    }

    /// Takes no more connections. Those that are open go on.
    pub fn close(&self) {
        self.listener.lock().take();
    }

    fn listen(self: &Arc<Self>, address: SocketAddr) -> Result<String> {
        let listener = Listener::start(address, Arc::clone(self)).map_err(|error| {
            Kind::Config.because(format!("cannot listen on {address}: {error}; choose another `listen` under [web]"))
        })?;
        Ok(format!("http://{}", self.listener.lock().insert(listener).address))
    }

    async fn respond(&self, request: Request, address: SocketAddr) -> Response {
        self.toolbox.services.config.refresh();
        let respond = async {
            let config = self.toolbox.services.config.last_good()?;
            let cors = gate::check(&request, address, &config.web)?;
            let response = match cors.preflight(&request) {
                Some(response) => response,
                None => self.route(request, &config).await.unwrap_or_else(IntoResponse::into_response),
            };
            Ok::<_, Refusal>(cors.apply(response))
        };
        respond.await.unwrap_or_else(IntoResponse::into_response)
    }

    async fn route(&self, request: Request, config: &Config) -> Result<Response, Refusal> {
        let path = request.uri().path().to_owned();
        let (area, rest) = split_segment(&path);
        let scope = match (area, split_segment(rest).0) {
            ("mcp", "") => "mcp".to_owned(),
            ("relay", name) => format!("relay:{}", percent_encoding::percent_decode_str(name).decode_utf8_lossy()),
            ("console", "api") => "console".to_owned(),
            ("console", _) => return console::page(rest),
            _ => return static_file(request, config, &self.toolbox.services.home).await,
        };
        let pass = self.keys.admit(request.headers(), &scope, &config.web).await?;
        let (head, body) = gate::read_body(request, config.web.max_body).await?;
        let response = match scope.split_once(':') {
            Some((_, profile)) => {
                Box::pin(relay::forward(&self.toolbox, &pass.key, profile, split_segment(rest).1, head, body)).await?
            }
            None if area == "mcp" => self.endpoint.serve(&pass.key, head, body).await?,
            None => Box::pin(console::api(self, &head.method, split_segment(rest).1)).await?,
        };
        Ok(pass.hold_during(response))
    }
}

/// `/a/b/c` as `a` and `/b/c`.
fn split_segment(path: &str) -> (&str, &str) {
    let path = path.strip_prefix('/').unwrap_or(path);
    path.split_at(path.find('/').unwrap_or(path.len()))
}

async fn static_file(request: Request, config: &Config, home: &Home) -> Result<Response, Refusal> {
    let missing = || {
        Refusal::new(
            StatusCode::NOT_FOUND,
            Kind::NotFound,
            "nothing is here; try /console/, or set `static_dir` under [web]",
        )
    };
    // No key guards these files, and `.env` or `.git` is seldom meant for them.
    let path = percent_encoding::percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let is_hidden = path.split(['/', '\\']).any(|segment| segment.starts_with('.') && segment != ".well-known");
    let folder = config.web.static_dir.as_ref().filter(|_| !is_hidden).ok_or_else(missing)?;
    let folder = resolve_path(folder, &config.folder).canonicalize();
    let folder = folder.map_err(|error| {
        Kind::NotFound.because(format!("`static_dir` cannot be read: {error}; build your app there, or mend the path"))
    })?;
    if [&home.config_folder, &home.state_folder]
        .iter()
        .any(|ours| ours.canonicalize().is_ok_and(|ours| ours.starts_with(&folder)))
    {
        return Err(Kind::Config
            .because(
                "`static_dir` holds http-mcp's own files, which would be served to anybody; use a folder of its own",
            )
            .into());
    }
    Ok(ServeDir::new(folder).try_call(request).await.map_err(|_| missing())?.into_response())
}
