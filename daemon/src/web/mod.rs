//! The loopback listener, for browsers and other HTTP clients.

mod console;
mod endpoint;
mod gate;
mod listener;
mod refusal;
mod relay;
mod revision;
mod routes;
mod site;
mod static_files;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use endpoint::Endpoint;
use http_mcp_proto::results::Opened;
use listener::Listener;
use parking_lot::Mutex;
use routes::Routes;
use site::Site;

use crate::admin::Admin;
use crate::call::Services;
use crate::config::ConfigFile;
use crate::error::{Because, Kind, Result};
use crate::ids;
use crate::tool::Toolbox;

const DEFAULT_PORT: u16 = 7411;
const OPENED_KEY_TTL: &str = "1h";

pub struct Web {
    site: Arc<Site>,
    listener: Mutex<Option<Listener>>,
    /// The `listen` that was last acted on.
    configured: Mutex<Option<SocketAddr>>,
}

impl Web {
    pub fn new(config: Arc<ConfigFile>, services: Arc<Services>, toolbox: Arc<Toolbox>, admin: Arc<Admin>) -> Self {
        let site = Site { config, services, admin, endpoint: Endpoint::new(toolbox) };
        Self { site: Arc::new(site), listener: Mutex::default(), configured: Mutex::default() }
    }

    pub fn origin(&self) -> Option<String> {
        self.listener.lock().as_ref().map(|listener| site::origin(listener.address))
    }

    /// Starts, moves or stops the listener if `listen` has changed. A taken port stops nothing else.
    pub async fn follow_config(&self) {
        self.site.config.refresh().await;
        let Ok(config) = self.site.config.current() else { return };
        let wanted = config.web.listen;
        if std::mem::replace(&mut *self.configured.lock(), wanted) == wanted {
            return;
        }
        self.close();
        if let Some(Err(error)) = wanted.map(|address| self.listen(address)) {
            tracing::error!("{error}");
        }
    }

    /// `http-mcp open`: starts the listener if need be, and makes a short-lived key.
    pub async fn open(&self, scopes: Vec<String>) -> Result<Opened> {
        let on_loopback = |port| self.listen((Ipv4Addr::LOCALHOST, port).into());
        let origin = match (self.origin(), self.site.config.current()?.web.listen) {
            (Some(origin), _) => origin,
            (None, Some(address)) => self.listen(address)?,
            (None, None) => on_loopback(DEFAULT_PORT).or_else(|_| on_loopback(0))?,
        };
        let key = self.site.admin.keys.create(ids::random::<4>("open-"), scopes, Some(OPENED_KEY_TTL)).await?;
        Ok(Opened { origin, key })
    }

    /// Takes no more connections. Those that are open go on.
    pub fn close(&self) {
        self.listener.lock().take();
    }

    fn listen(&self, address: SocketAddr) -> Result<String> {
        let listener =
            Listener::start(address, |bound| Routes::new(Arc::clone(&self.site), bound)).map_err(|error| {
                Kind::Config
                    .because(format!("cannot listen on {address}: {error}; choose another `listen` under [web]"))
            })?;
        let origin = site::origin(listener.address);
        *self.listener.lock() = Some(listener);
        Ok(origin)
    }
}
