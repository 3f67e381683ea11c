//! Whoever is on the other end of a connection, and the settings that bind it alone.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::actors::Scope;
use crate::call::{Access, Caller, Services};
use crate::config::{Config, Environment, Settings};
use crate::error::Result;
use crate::fetch::{Context, Progress};

/// A background job stores this, and so runs under the settings of the client that made it.
#[derive(Serialize, Deserialize)]
pub struct Client {
    environment: Environment,
    access: Arc<Access>,
    #[serde(skip)]
    resolved: Mutex<Option<Resolved>>,
}

#[derive(Clone)]
struct Resolved {
    config: Arc<Config>,
    settings: Arc<Settings>,
    scope: Arc<Scope>,
    folder: Arc<Path>,
}

impl Client {
    pub fn new(environment: Environment, access: Access) -> Self {
        Self { environment, access: Arc::new(access), resolved: Mutex::default() }
    }

    /// Settings are parsed again only when config.toml has changed.
    pub fn caller(&self, services: &Arc<Services>, progress: Arc<Progress>) -> Result<Caller> {
        let (config, mut resolved) = (services.config.last_good()?, self.resolved.lock());
        let Resolved { config, settings, scope, folder } = match &*resolved {
            Some(current) if Arc::ptr_eq(&current.config, &config) => current.clone(),
            _ => resolved.insert(self.resolve(config)?).clone(),
        };
        let context = Context { network: Arc::clone(&services.network), settings, scope, progress, journal: None };
        Ok(Caller { services: Arc::clone(services), context, access: Arc::clone(&self.access), config, folder })
    }

    fn resolve(&self, config: Arc<Config>) -> Result<Resolved> {
        let settings = Settings::resolve(&self.environment, &config)?;
        let scope = match &*self.access {
            Access::Key { id, .. } => Scope { namespace: id.clone(), owner: Some(id.clone()) },
            Access::Agent | Access::Person => Scope { namespace: settings.session_scope.clone(), owner: None },
        };
        Ok(Resolved {
            config,
            settings: Arc::new(settings),
            scope: Arc::new(scope),
            folder: self.environment.folder.as_path().into(),
        })
    }
}
