//! The one request path. Tool calls, OAuth exchanges, jobs and the relay all come through here,
//! and it runs its own redirect loop, so the guard, the jar and the credential rules see every hop.

mod body;
mod credentials;
mod dial;
mod failure;
mod payload;
mod pools;
mod progress;
mod rate;
mod redirect;
mod request;
mod resolver;
mod retry;
mod send;
mod tls;
mod wire;

use std::sync::Arc;
use std::time::Duration;

pub use body::Body;
pub use credentials::{Credentials, Reach, is_secret_name};
use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, StatusCode, header};
pub use payload::{Payload, Segment};
use pools::Pools;
pub use progress::{Progress, Snapshot};
pub use rate::Window;
pub use request::{Request, Timeout, check_url};
pub use retry::Retry;
pub use send::add_cookies;
pub use tls::TlsFiles;
use tokio_util::task::TaskTracker;
use url::Url;

use crate::actors::{Actors, CookieJarId, Scope};
use crate::clock::Millis;
use crate::config::Settings;
use crate::error::{Kind, Result};

pub const STILL_VERIFIED: &str =
    "TLS was still verified: `reject_unauthorized: false` needs the user to set HTTP_ALLOW_INSECURE_TLS=1";

pub struct Network {
    pub actors: Actors,
    /// Exchanges that outlive their caller, such as a token's. A drain waits for them.
    pub exchanges: TaskTracker,
    pools: Pools,
}

impl Network {
    pub fn new(actors: Actors) -> Self {
        Self { actors, exchanges: TaskTracker::new(), pools: Pools::default() }
    }
}

/// On whose behalf requests are sent.
#[derive(Clone)]
pub struct Context {
    pub network: Arc<Network>,
    pub settings: Arc<Settings>,
    pub scope: Arc<Scope>,
    pub progress: Arc<Progress>,
    pub journal: Option<Arc<dyn Journal>>,
}

/// Lets a background job put on disk how far it has come.
pub trait Journal: Send + Sync {
    /// How many attempts failed before this daemon started.
    fn earlier_attempts(&self) -> u32;
    /// Called before a request is sent that must not be sent twice.
    fn sending_write(&self) -> BoxFuture<'_, Result<()>>;
    /// Waits until the next attempt is due. `from_start` says that it would repeat the very first hop.
    fn wait(&self, due_at: Millis, attempts: u32, from_start: bool) -> BoxFuture<'_, Result<()>>;
}

pub struct Response {
    pub status: StatusCode,
    pub reason: String,
    pub version: http::Version,
    pub headers: HeaderMap,
    /// Who answered, unless a proxy stood between.
    pub peer: Option<std::net::IpAddr>,
    pub body: Body,
}

impl Response {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name).and_then(|value| str::from_utf8(value.as_bytes()).ok())
    }
}

/// What a request went through.
#[derive(Default)]
pub struct Trail {
    pub redirects: Vec<Url>,
    pub retries: u32,
    pub retried_on: Vec<u16>,
    /// A wait that the server asked for and we did not make.
    pub retry_after: Option<Duration>,
}

/// One request on its way. `request` is always the current hop, which is the one that a retry repeats.
pub struct Fetch {
    pub context: Context,
    pub request: Request,
    pub trail: Trail,
    /// Whether the shared pause has been waited out for this hop.
    rested: bool,
    /// When the shared pause that this attempt was sent in spite of was to end.
    pause_seen: Option<Millis>,
    is_first_hop: bool,
    jar: Option<CookieJarId>,
}

impl Fetch {
    pub fn new(context: Context, request: Request) -> Self {
        let retries = context.journal.as_ref().map_or(0, |journal| journal.earlier_attempts());
        Self {
            context,
            request,
            trail: Trail { retries, ..Trail::default() },
            rested: retries > 0,
            pause_seen: None,
            is_first_hop: true,
            jar: None,
        }
    }

    /// Follows redirects and retries until there is a final response, whose body is yet unread.
    pub async fn send(&mut self) -> Result<Response> {
        loop {
            let cookies = self.session_cookies().await?;
            if self.honour_shared_pause().await? {
                continue;
            }
            let response = match self.attempt(cookies).await {
                Ok(response) => response,
                Err(failure) => {
                    self.recover_from(failure).await?;
                    continue;
                }
            };
            self.keep_cookies(&response).await?;
            if let Some(wait) = self.wait_after(&response).await? {
                self.trail.retried_on.push(response.status.as_u16());
                drop(response);
                self.back_off(wait).await?;
            } else if self.follow(&response)? {
                response.body.discard().await;
            } else {
                return Ok(response);
            }
        }
    }

    /// The session's `Cookie` header for this hop.
    pub async fn session_cookies(&mut self) -> Result<Option<HeaderValue>> {
        let Some(name) = self.request.session.clone() else { return Ok(None) };
        let (scope, url) = (Arc::clone(&self.context.scope), self.request.url.clone());
        let cookies = self.actors().sessions.cookies_for(scope, name, url).await?;
        self.request.session = Some(cookies.jar.session.clone());
        self.jar.get_or_insert(cookies.jar);
        Ok(cookies.header)
    }

    /// Returns once the response's cookies are on disk.
    async fn keep_cookies(&self, response: &Response) -> Result<()> {
        let Some(jar) = self.jar.clone() else { return Ok(()) };
        let cookies: Vec<_> = response.headers.get_all(header::SET_COOKIE).iter().cloned().collect();
        if cookies.is_empty() {
            return Ok(());
        }
        self.actors().sessions.receive(jar, self.request.url.clone(), cookies).await.map_err(|error| {
            let status = response.status.as_u16();
            Kind::File
                .because(format!("the server answered {status}, but its cookie was not saved: {error}"))
                .with("status", status)
        })
    }

    fn actors(&self) -> &Actors {
        &self.context.network.actors
    }
}
