//! Whoever is on the other end of a connection.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::policy::{Access, Policy};
use crate::budget::Share;
use crate::config::{Config, Environment};
use crate::error::Result;

/// A background job stores this, and so runs under the settings of the caller that made it.
#[derive(Serialize, Deserialize)]
pub struct Caller {
    environment: Environment,
    access: Access,
    #[serde(skip, default = "Share::of_jobs")]
    pub(super) share: Arc<Share>,
    /// With the config.toml that it was worked out under.
    #[serde(skip)]
    policy: Mutex<Option<(Arc<Config>, Arc<Policy>)>>,
}

/// A caller with the name that people see it under.
#[derive(Clone)]
pub struct NamedCaller {
    pub caller: Arc<Caller>,
    pub name: Arc<str>,
}

impl Caller {
    pub fn new(environment: Environment, access: Access) -> Arc<Self> {
        Arc::new(Self { environment, access, share: Share::new(), policy: Mutex::default() })
    }

    /// Settings are parsed again only when config.toml has changed.
    pub(super) fn policy(&self, config: Arc<Config>) -> Result<Arc<Policy>> {
        let mut cached = self.policy.lock();
        if let Some((parsed_under, policy)) = &*cached
            && Arc::ptr_eq(parsed_under, &config)
        {
            return Ok(Arc::clone(policy));
        }
        let policy = Arc::new(Policy::new(&self.access, &self.environment, &config)?);
        *cached = Some((config, Arc::clone(&policy)));
        Ok(policy)
    }
}
