//! The session actor: cookie jars that go by idle time and least recent use.

mod jar;
mod state;

use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
pub use jar::Jar;
use ractor::RpcReplyPort;
use serde::Serialize;
use state::SessionTable;
use url::Url;

use super::supervisor::{Address, Supervisor};
use crate::clock::{Alarm, Millis};
use crate::error::Result;
use crate::ids;
use crate::store::{Pending, Store};

pub(super) enum Message {
    Create { scope: Arc<Scope>, name: Option<String>, ttl: Duration, reply: RpcReplyPort<(Created, Pending)> },
    Close { scope: Arc<Scope>, id_or_name: String, reply: RpcReplyPort<Option<Pending>> },
    List { scope: Arc<Scope>, reply: RpcReplyPort<Vec<ListedSession>> },
    CookiesFor { scope: Arc<Scope>, id_or_name: String, url: Url, reply: RpcReplyPort<Result<Cookies>> },
    Receive { jar: CookieJarId, url: Url, set_cookies: Vec<HeaderValue>, reply: RpcReplyPort<Option<Pending>> },
    EraseExpired(RpcReplyPort<()>),
}

/// What a caller may reach, and what its session names mean.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Callers for whom this is equal share session names.
    pub namespace: String,
    /// A web key reaches only what it made. Local callers have none, and reach all.
    pub owner: Option<String>,
}

impl Scope {
    fn id_of(&self, name: &str) -> String {
        format!("u_{}", &ids::fingerprint([&self.namespace, name])[..24])
    }

    pub fn reaches(&self, owner: &Option<String>) -> bool {
        self.owner.is_none() || self.owner == *owner
    }
}

#[derive(Serialize)]
pub struct Created {
    pub id: String,
    /// False if a session of that name was joined.
    pub created: bool,
}

#[derive(Serialize)]
pub struct ListedSession {
    id: String,
    created_at: Millis,
    last_used: Millis,
    age_ms: Millis,
    idle_ms: Millis,
    /// What its name is relative to, such as a folder. One from format 1 has none until it is used by name.
    scope: Option<String>,
    /// Those that it has cookies for.
    hosts: Vec<String>,
    /// Only for the person, and only if this daemon has seen it.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<Option<String>>,
}

/// One life of a session. A name that is closed and made again has the same id, but another jar.
#[derive(Clone, PartialEq)]
pub struct CookieJarId {
    pub session: String,
    life: u64,
}

pub struct Cookies {
    pub jar: CookieJarId,
    pub header: Option<HeaderValue>,
}

#[derive(Clone)]
pub struct Sessions(pub(super) Address<Message>);

impl Sessions {
    pub(super) async fn start(supervisor: &Supervisor, store: &Store, most: usize) -> Result<Self> {
        supervisor.start_actor::<SessionTable>((store.clone(), most), Alarm::for_expiry()).await.map(Self)
    }

    /// Whether `text` has the form of a session's id rather than of a name.
    pub fn is_id(text: &str) -> bool {
        ["s_", "u_"].iter().any(|prefix| text.strip_prefix(prefix).is_some_and(|digits| digits.len() == 24))
    }

    /// Creates a session, or joins the one of that name. It is on disk when this returns.
    pub async fn create(&self, scope: Arc<Scope>, name: Option<String>, ttl: Duration) -> Result<Created> {
        let (created, saved) = self.0.ask(|reply| Message::Create { scope, name, ttl, reply }).await?;
        saved.done().await?;
        Ok(created)
    }

    /// Says whether there was such a session.
    pub async fn close(&self, scope: Arc<Scope>, id_or_name: String) -> Result<bool> {
        let Some(erased) = self.0.ask(|reply| Message::Close { scope, id_or_name, reply }).await? else {
            return Ok(false);
        };
        erased.done().await?;
        Ok(true)
    }

    pub async fn list(&self, scope: Arc<Scope>) -> Result<Vec<ListedSession>> {
        let listed = self.0.ask(|reply| Message::List { scope, reply }).await?;
        Ok(listed.into_iter().map(|session| ListedSession { name: None, ..session }).collect())
    }

    /// All of them, for the person.
    pub async fn list_with_names(&self) -> Result<Vec<ListedSession>> {
        self.0.ask(|reply| Message::List { scope: Arc::default(), reply }).await
    }

    pub async fn cookies_for(&self, scope: Arc<Scope>, id_or_name: String, url: Url) -> Result<Cookies> {
        self.0.ask(|reply| Message::CookiesFor { scope, id_or_name, url, reply }).await?
    }

    /// Takes in a response's cookies, unless the jar has gone meanwhile. They are on disk when this returns.
    pub async fn receive(&self, jar: CookieJarId, url: Url, set_cookies: Vec<HeaderValue>) -> Result<()> {
        match self.0.ask(|reply| Message::Receive { jar, url, set_cookies, reply }).await? {
            Some(saved) => saved.done().await,
            None => Ok(()),
        }
    }
}
