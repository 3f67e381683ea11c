//! Finding out what a server speaks, and keeping a session with it for as long as the host stays.

use std::collections::HashMap;
use std::sync::Arc;

use http::{HeaderMap, HeaderValue, Method};
use indexmap::IndexSet;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, oneshot};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Bridge;
use super::host::Host;
use super::message::{MCP, Message, Object, UNSUPPORTED_VERSION};
use super::outcome::Outcome;
use crate::error::{Because, Kind, Result};
use crate::history::CallClass;
use crate::mcp_era::{MODERN_VERSION, SESSION_ID};

/// Some servers send no head before their first event.
const TIME_TO_OPEN_STREAM: std::time::Duration = std::time::Duration::from_millis(500);
const MOST_SUBSCRIPTIONS: usize = 1000;

/// One session with the server or, for a modern server, what is known of it.
#[derive(Default)]
pub struct Link {
    pub is_modern: bool,
    /// Where messages go under the older HTTP+SSE transport.
    post_url: Option<Url>,
    /// Where the server has redirected its endpoint to, within the profile.
    moved_to: Mutex<Option<Url>>,
    session: Mutex<Option<HeaderValue>>,
    version: Mutex<Option<HeaderValue>>,
    /// The result of `initialize` or of `server/discover`.
    greeting: Mutex<Object>,
    /// A classic server may answer on any stream. By the request's id.
    pub awaited: Mutex<HashMap<String, oneshot::Sender<Result<Outcome>>>>,
    /// The tasks that wait for the host to answer the server's questions, by their ids.
    pub questions: Mutex<HashMap<String, tokio::task::AbortHandle>>,
    /// Ends the present `subscriptions/listen` to a modern server.
    pub listening: Mutex<CancellationToken>,
    ready: OnceCell<()>,
    pub lost: CancellationToken,
}

/// What the host has said of itself and asked for, which each new link must be told.
#[derive(Clone, Default)]
pub struct HostSetup {
    pub is_modern: bool,
    /// As the parameters of `initialize`.
    pub hello: Value,
    pub log_level: Option<Value>,
    pub resources: IndexSet<String>,
}

impl HostSetup {
    pub fn note(&mut self, request: &Message, host: &Host) {
        let uri = || request.param("uri").as_str().map(str::to_owned);
        match request.method() {
            "initialize" => *self = Self { hello: json!(request.params), ..Self::default() },
            "logging/setLevel" => self.log_level = Some(request.param("level")),
            "resources/subscribe" if self.resources.len() < MOST_SUBSCRIPTIONS => self.resources.extend(uri()),
            "resources/unsubscribe" => self.resources.retain(|it| Some(it) != uri().as_ref()),
            _ if self.hello.is_null() && request.is_modern() => {
                let unnamed = json!({ "name": "http-mcp", "version": env!("CARGO_PKG_VERSION") });
                self.is_modern = true;
                self.hello = json!({
                    "protocolVersion": crate::mcp_era::NEWEST_CLASSIC_VERSION,
                    "capabilities": request.meta("clientCapabilities"),
                    "clientInfo": Some(request.meta("clientInfo")).filter(Value::is_object).unwrap_or(unnamed),
                });
            }
            _ if self.is_modern && request.meta("logLevel").is_string() => {
                self.log_level = Some(request.meta("logLevel"))
            }
            _ => return,
        }
        if let Some(name) = self.hello["clientInfo"]["name"].as_str() {
            host.set_name(name);
        }
    }

    /// Makes a request one that a modern server takes.
    pub fn add_meta(&self, mut request: Message) -> Message {
        let ours = [
            ("protocolVersion", Some(MODERN_VERSION.into())),
            ("clientInfo", self.hello.get("clientInfo").cloned()),
            ("clientCapabilities", Some(self.hello.get("capabilities").cloned().unwrap_or(json!({})))),
            ("logLevel", self.log_level.clone()),
        ];
        let ours = ours.into_iter().filter_map(|(name, value)| Some((format!("{MCP}{name}"), value?)));
        request.params_mut().edit_meta(|meta| meta.extend(ours));
        request
    }
}

impl Link {
    pub fn post_url(&self) -> Option<&Url> {
        self.post_url.as_ref()
    }

    pub fn moved_to(&self) -> Option<Url> {
        self.moved_to.lock().clone()
    }

    pub fn note_move(&self, url: Option<Url>) {
        *self.moved_to.lock() = url;
    }

    pub fn has_session(&self) -> bool {
        self.session.lock().is_some()
    }

    pub fn note_session(&self, session: Option<HeaderValue>) {
        *self.session.lock() = session;
    }

    pub fn headers(&self) -> HeaderMap {
        let headers = [(SESSION_ID, &self.session), ("mcp-protocol-version", &self.version)];
        let present = headers.map(|(name, value)| Some((http::HeaderName::from_static(name), value.lock().clone()?)));
        present.into_iter().flatten().collect()
    }

    pub fn greeting(&self) -> Object {
        self.greeting.lock().clone()
    }

    pub fn capabilities(&self) -> Value {
        self.greeting.lock().get("capabilities").unwrap_or_default()
    }

    fn greeted_by(self: Arc<Self>, result: Object) -> Arc<Self> {
        *self.version.lock() = result.get::<String>("protocolVersion").and_then(|version| version.parse().ok());
        *self.greeting.lock() = result;
        self
    }
}

/// The link, or how the server turned that way of opening down.
type Opened = Result<Result<Arc<Link>, Outcome>>;

impl Bridge {
    pub async fn link(self: &Arc<Self>) -> Result<Arc<Link>> {
        let mut current = self.link.lock().await;
        if let Some(link) = current.as_ref().filter(|link| !link.lost.is_cancelled()) {
            return Ok(Arc::clone(link));
        }
        Ok(Arc::clone(current.insert(Box::pin(self.open_link()).await?)))
    }

    /// A link that has been told all that the host host_setup, and is listened to.
    pub async fn ready_link(self: &Arc<Self>) -> Result<Arc<Link>> {
        let link = self.link().await?;
        link.ready.get_or_try_init(|| Box::pin(self.make_ready(&link))).await.inspect_err(|_| link.lost.cancel())?;
        Ok(link)
    }

    /// The host's own era is tried first.
    async fn open_link(self: &Arc<Self>) -> Result<Arc<Link>> {
        let host_setup = self.host_setup.lock().clone();
        if host_setup.hello.is_null() {
            return Err(crate::error::invalid(
                "the host must start with `initialize`, or name its revision in `_meta`",
            ));
        }
        if host_setup.is_modern
            && let Ok(link) = self.open_modern(&host_setup).await?
        {
            return Ok(link);
        }
        let refusal = match self.open_classic(Arc::default(), &host_setup).await? {
            Ok(link) => return Ok(link),
            Err(refusal) => refusal,
        };
        if refusal.may_mean_another_era()
            && !host_setup.is_modern
            && let Ok(link) = self.open_modern(&host_setup).await?
        {
            return Ok(link);
        }
        if refusal.may_mean_another_era()
            && let Some(link) = self.open_event_stream().await?
        {
            let lost_unless_opened = link.lost.clone().drop_guard();
            let link = self.open_classic(link, &host_setup).await?.map_err(Outcome::into_error)?;
            lost_unless_opened.disarm();
            return Ok(link);
        }
        Err(refusal.into_error())
    }

    async fn open_classic(self: &Arc<Self>, link: Arc<Link>, host_setup: &HostSetup) -> Opened {
        let outcome = self.exchange(&link, None, &Message::request("initialize", &host_setup.hello)).await?;
        let result = outcome.result().filter(|result| result.get::<String>("protocolVersion").is_some());
        Ok(result.map(|result| link.greeted_by(result)).ok_or(outcome))
    }

    async fn open_modern(self: &Arc<Self>, host_setup: &HostSetup) -> Opened {
        let link = Arc::new(Link { is_modern: true, ..Link::default() });
        let discover = || host_setup.add_meta(Message::request("server/discover", &json!({})));
        let mut outcome = self.exchange(&link, None, &discover()).await?;
        let lists_ours = |versions: &Value| versions.as_array().is_some_and(|it| it.contains(&MODERN_VERSION.into()));
        // Another instance behind the same address may speak it.
        if outcome.error().is_some_and(|it| it["code"] == UNSUPPORTED_VERSION && lists_ours(&it["data"]["supported"])) {
            outcome = self.exchange(&link, None, &discover()).await?;
        }
        if matches!(&outcome, Outcome::Refused { status, .. } if matches!(status.as_u16(), 401 | 403)) {
            return Err(outcome.into_error());
        }
        let result =
            outcome.result().filter(|result| result.get("supportedVersions").is_some_and(|it| lists_ours(&it)));
        Ok(result.map(|result| link.greeted_by(result)).ok_or(outcome))
    }

    /// The older transport, whose stream first says where to send messages.
    async fn open_event_stream(self: &Arc<Self>) -> Result<Option<Arc<Link>>> {
        let spec = self.transport.request(Method::GET, &Link::default())?;
        let mut stream = self.transport.send(&spec, CallClass::Listening).await?;
        if !stream.status.is_success() || stream.events.is_none() {
            return Ok(None);
        }
        let first = tokio::time::timeout(std::time::Duration::from_secs(10), stream.next_data()).await;
        let Ok(Ok(Some(endpoint))) = first else { return Ok(None) };
        let post_url = stream.url.join(String::from_utf8_lossy(&endpoint).trim());
        let post_url = post_url.map_err(|_| Kind::Protocol.because("the server's `endpoint` event holds no URL"))?;
        let link = Arc::new(Link { post_url: Some(post_url), ..Link::default() });
        self.read_only_stream(&link, stream);
        Ok(Some(link))
    }

    async fn make_ready(self: &Arc<Self>, link: &Arc<Link>) -> Result<()> {
        let host_setup = self.host_setup.lock().clone();
        if link.is_modern {
            self.listen_to_modern_server(link);
            return Ok(());
        }
        let mut initialized = Message::default();
        initialized.method = Some("notifications/initialized".into());
        self.tell(link, &initialized).await?;
        let tried = self.listen_to_classic_server(link);
        // A question for the host may come on that stream, and is lost if it is not open yet.
        if host_setup.hello["capabilities"].as_object().is_some_and(|offered| !offered.is_empty()) {
            let _ = tokio::time::timeout(TIME_TO_OPEN_STREAM, tried).await;
        }
        let level = host_setup.log_level.map(|level| Message::request("logging/setLevel", &json!({ "level": level })));
        let uris = host_setup.resources.into_iter().chain(self.listens.resources());
        for request in uris.map(|uri| Message::request("resources/subscribe", &json!({ "uri": uri }))).chain(level) {
            self.exchange(link, None, &request).await?;
        }
        Ok(())
    }
}
