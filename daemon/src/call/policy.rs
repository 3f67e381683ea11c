//! All that differs from one caller to another: its limits, its defaults and what it may reach.

use std::path::PathBuf;
use std::sync::Arc;

use crate::actors::Scope;
use crate::config::{Config, Environment, MAX_BODY, Settings};
use crate::error::Result;
use crate::fetch::{Timeout, TimeoutKind};
use crate::files::Root;
use serde::{Deserialize, Serialize};

/// What kind of caller it is. Only [`Policy`] looks at this.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Agent,
    /// A host that stands behind `connect`.
    Bridge,
    /// Somebody at a terminal.
    Person,
    /// The holder of a web key.
    Key {
        id: String,
        profiles: Vec<String>,
    },
}

pub struct Policy {
    pub settings: Arc<Settings>,
    pub scope: Arc<Scope>,
    /// The profiles that it may use; `None` for all.
    profiles: Option<Vec<String>>,
    pub max_body: Option<u64>,
    pub max_chars: Option<usize>,
    pub is_brief: bool,
    pub download_max: u64,
    pub upload_root: Root,
    pub download_root: Root,
    pub timeout: Timeout,
    pub follows_redirects: bool,
    pub max_redirects: usize,
    /// Whether a body that is passed on as it arrives is decompressed unasked.
    pub decodes: bool,
    /// Whether naming a session is enough to make it.
    pub creates_sessions: bool,
    /// Whether an MCP server's URL counts as a profile. The guard trusts a profile, so only the user's own word may.
    pub takes_url_for_profile: bool,
}

impl Policy {
    pub fn new(access: &Access, environment: &Environment, config: &Config) -> Result<Self> {
        let agent = Self::of_agent(Settings::resolve(environment, config)?);
        Ok(match access {
            Access::Agent => agent,
            Access::Bridge => Self { takes_url_for_profile: true, ..agent },
            Access::Person => agent.for_person(environment.folder.clone()),
            Access::Key { id, profiles } => {
                let scope = Scope { namespace: id.clone(), owner: Some(id.clone()) };
                Self { scope: Arc::new(scope), profiles: Some(profiles.clone()), ..agent }
            }
        })
    }

    fn of_agent(settings: Settings) -> Self {
        Self {
            scope: Arc::new(Scope { namespace: settings.session_scope.clone(), owner: None }),
            profiles: None,
            max_body: settings.max_body,
            max_chars: settings.max_chars,
            is_brief: settings.is_brief,
            download_max: settings.download_max,
            upload_root: Root::Setting { name: "HTTP_UPLOAD_ROOT", folder: settings.upload_root.clone() },
            download_root: Root::Setting { name: "HTTP_DOWNLOAD_ROOT", folder: settings.download_root.clone() },
            timeout: Timeout::whole(settings.timeout),
            follows_redirects: true,
            max_redirects: 5,
            decodes: true,
            creates_sessions: false,
            takes_url_for_profile: false,
            settings: Arc::new(settings),
        }
    }

    /// A person gets curl's defaults, the highest limits, and no root folder.
    fn for_person(self, folder: PathBuf) -> Self {
        Self {
            max_body: Some(MAX_BODY),
            max_chars: None,
            is_brief: false,
            download_max: u64::MAX,
            upload_root: Root::Anywhere { start: folder.clone() },
            download_root: Root::Anywhere { start: folder },
            timeout: Timeout { kind: TimeoutKind::Stall, setting: "-m or HTTP_TIMEOUT", ..self.timeout },
            follows_redirects: false,
            max_redirects: 50,
            decodes: false,
            creates_sessions: true,
            takes_url_for_profile: true,
            ..self
        }
    }

    pub fn may_use_profile(&self, name: &str) -> bool {
        self.profiles.as_ref().is_none_or(|allowed| allowed.iter().any(|listed| listed == name))
    }
}
