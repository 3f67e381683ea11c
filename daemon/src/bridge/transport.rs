//! The server's side of a bridge: HTTP requests by the one request path, and the messages in their responses.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use http_mcp_proto::Remote;
use http_mcp_proto::results::Done;
use serde_json::Value;
use url::Url;

use super::host::Host;
use super::link::Link;
use super::message::{Message, Raw};
use crate::budget::Growth;
use crate::call::{self, AsStream, Call, CallSource, Caller, Content, RequestSpec, Services, StreamedBody, Target};
use crate::config::MAX_BODY;
use crate::document::{EventScanner, Framing, is_event_stream};
use crate::error::{Because, Error, Kind, Result, invalid};
use crate::fetch::TimeoutKind;
use crate::history::{CallClass, Label};
use crate::mcp_era::SESSION_ID;
use crate::offload;
use crate::reply::Output;

/// A tool may work for long before its server says anything. Its host has a limit of its own.
const TIME_FOR_TOOL: Duration = Duration::from_secs(600);
const LONGEST_TITLE: usize = 80;
/// A first login, and one more for a wider scope.
const MOST_LOGINS: usize = 2;

pub struct Transport {
    services: Arc<Services>,
    caller: Arc<Caller>,
    host: Arc<Host>,
    /// A profile's name, or a URL without its query.
    profile: String,
    query: String,
    headers: Result<HeaderMap>,
}

/// A response whose body is yet to be read.
pub struct Response {
    pub status: StatusCode,
    pub session: Option<HeaderValue>,
    pub url: Url,
    /// The same, if a redirect within the profile led there.
    pub moved_to: Option<Url>,
    pub has_changed_method: bool,
    call: Call,
    body: Box<StreamedBody>,
    /// `None` for a body that is one piece.
    pub events: Option<EventScanner>,
    unread: Vec<u8>,
    ready: VecDeque<Message>,
}

impl Transport {
    pub fn new(services: Arc<Services>, caller: Arc<Caller>, remote: Remote, host: Arc<Host>) -> Self {
        let (profile, query) = remote.target.split_at(remote.target.find('?').unwrap_or(remote.target.len()));
        let header = |(name, value): &(String, String)| Some((name.parse().ok()?, value.parse().ok()?));
        let headers: Option<HeaderMap> = remote.headers.iter().map(header).collect();
        let headers = headers.ok_or_else(|| invalid("write each --header as `Name: value`, on one line"));
        services.keep_secret(profile, remote.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        Self { services, caller, host, profile: profile.to_owned(), query: query.to_owned(), headers }
    }

    pub fn request(&self, method: Method, link: &Link) -> Result<RequestSpec> {
        let profile = self.profile.clone();
        let target = match link.post_url().filter(|_| method == Method::POST) {
            Some(url) => Target::AtOriginOf { profile, url: url.clone() },
            None => Target::InProfile { profile, path: link.moved_to().map_or_else(|| self.query.clone(), Into::into) },
        };
        let accepted = if method == Method::GET { "text/event-stream" } else { "application/json, text/event-stream" };
        let mut spec = RequestSpec { headers: self.headers.clone()?, ..RequestSpec::new(method, target) };
        spec.headers.insert(header::ACCEPT, HeaderValue::from_static(accepted));
        spec.headers.extend(link.headers());
        Ok(spec)
    }

    pub fn post(&self, link: &Link, message: &Message) -> Result<RequestSpec> {
        let mut spec = self.request(Method::POST, link)?;
        spec.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        spec.content = Content::bytes(message.to_line());
        let tool = if message.is("tools/call") { message.param("name") } else { Value::Null };
        let title =
            format!("{} {}", message.method.as_deref().unwrap_or("response"), tool.as_str().unwrap_or_default());
        spec.mcp_message = Some(title.trim_end().chars().take(LONGEST_TITLE).collect());
        spec.timeout = message.is("tools/call").then_some(TIME_FOR_TOOL);
        Ok(spec)
    }

    /// For the host's own requests: if the server wants a login, the person's browser is opened for it.
    pub async fn send(&self, spec: &RequestSpec, class: CallClass) -> Result<Response> {
        for _ in 0..MOST_LOGINS {
            let began = Instant::now();
            let call = self.admit(class).await?;
            match self.execute(call.clone(), spec).await {
                Err(error) if error.kind == Kind::LoginRequired && error.details.device_prompt.is_none() => {
                    let profile = call.profile(&self.profile)?;
                    let sender = call.sender().clone();
                    drop(call);
                    let host = Arc::clone(&self.host);
                    Box::pin(profile.log_in_once(&sender, began, move |url| host.open_in_browser(url))).await?;
                }
                outcome => return outcome,
            }
        }
        self.send_without_login(spec, class).await
    }

    pub async fn send_without_login(&self, spec: &RequestSpec, class: CallClass) -> Result<Response> {
        self.execute(self.admit(class).await?, spec).await
    }

    async fn admit(&self, class: CallClass) -> Result<Call> {
        self.services.admit(self.source(class)).await
    }

    pub fn source(&self, class: CallClass) -> CallSource {
        CallSource { class, ..CallSource::new(Arc::clone(&self.caller), self.host.name()) }
    }

    pub fn services(&self) -> &Arc<Services> {
        &self.services
    }

    pub fn profile_name(&self) -> &str {
        &self.profile
    }

    async fn execute(&self, call: Call, spec: &RequestSpec) -> Result<Response> {
        if !call.profile(&self.profile)?.is_mcp_server() {
            let problem =
                format!("profile `{}` is not for an MCP server; if it is, give it `mcp = true`", self.profile);
            return Err(Kind::Config.because(problem));
        }
        call.identify_by(&("connect", &self.profile));
        let delivery = AsStream { timeout_kind: Some(TimeoutKind::Head) };
        // On the heap, or each future around it would be as large, and be copied.
        let streamed = call.noting_failure(Box::pin(call::execute(&call, spec.clone(), delivery))).await?;
        let url = streamed.head.url().clone();
        let headers = streamed.head.into_headers(&call.redactor().await, |headers, _| headers.clone()).into_map();
        call.ticket().record_outcome(None);
        // A server need not offer a stream, so that is nothing to put on record.
        if spec.method == Method::GET && streamed.status == StatusCode::METHOD_NOT_ALLOWED {
            call.ticket().set_label(Label::default());
        }
        Ok(Response {
            moved_to: streamed.was_redirected_in_profile.then(|| url.clone()),
            has_changed_method: streamed.has_changed_method,
            status: streamed.status,
            session: headers.get(SESSION_ID).cloned(),
            events: is_event_stream(headers.get(header::CONTENT_TYPE)).then(|| EventScanner::new(Framing::Sse)),
            unread: Vec::with_capacity(streamed.body.left().unwrap_or(0).min(MAX_BODY) as usize),
            body: Box::new(streamed.body),
            ready: VecDeque::new(),
            url,
            call,
        })
    }

    /// Lets the server free a session that its host has left.
    pub fn end_session(&self, link: &Link) {
        let (Ok(spec), true) = (self.request(Method::DELETE, link), link.has_session()) else { return };
        let spec =
            RequestSpec { purpose: crate::fetch::Purpose::DaemonsOwn, timeout: Some(Duration::from_secs(2)), ..spec };
        let services = Arc::clone(&self.services);
        let source = self.source(CallClass::Background);
        let send = |call: Call| async move {
            call::execute(&call, spec, AsStream::default()).await.map(|_| Output::new(&Done {}))
        };
        self.services.detach(async move { drop(services.run(source, send).await) });
    }

    /// One of our own errors, redacted, as the answer to a request.
    pub async fn as_rpc_error(&self, error: Error) -> Message {
        let mut answer = Message::default();
        answer.error = Some(self.services.redact(error.into()).await.into_rpc_error());
        answer
    }
}

fn check_size(message_bytes: usize) -> Result<()> {
    if message_bytes as u64 > MAX_BODY {
        return Err(Kind::TooLarge.because("the server sent a message of over 64 MiB"));
    }
    Ok(())
}

impl Response {
    /// `None` at the end. What is no message, such as a priming event, is passed over.
    pub async fn next_message(&mut self) -> Result<Option<Message>> {
        while self.ready.is_empty() {
            let Some(data) = self.next_data().await? else { return Ok(None) };
            self.ready = offload::blocking_if_large(data.len(), move || messages_in(&data)).await;
        }
        Ok(self.ready.pop_front())
    }

    /// The next event's data, or else the whole body.
    pub async fn next_data(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if let Some(events) = &mut self.events
                && let Some(data) = events.next_event(&self.unread)
            {
                check_size(data.len())?;
                self.call.allowance().give_back(self.call.allowance().bytes().saturating_sub(data.len()));
                return Ok(Some(data));
            }
            let held = self.events.as_mut().map_or(0, |events| events.forget_past(&mut self.unread));
            check_size(held.max(self.unread.len()))?;
            let Some(chunk) = self.call.noting_failure(self.body.chunk()).await? else {
                let whole = std::mem::take(&mut self.unread);
                return Ok((self.events.is_none() && !whole.is_empty()).then_some(whole));
            };
            let growth = if self.unread.len() < 1 << 20 { Growth::Bounded } else { Growth::Large };
            self.call.allowance().give_back(self.call.allowance().bytes().saturating_sub(held.max(self.unread.len())));
            self.call.allowance().grow(chunk.bytes().len(), growth).await?;
            self.unread.extend_from_slice(chunk.bytes());
        }
    }
}

/// MCP 2025-03-26 allows a batch.
fn messages_in(data: &[u8]) -> VecDeque<Message> {
    if !data.trim_ascii_start().starts_with(b"[") {
        return Message::parse(data).into_iter().collect();
    }
    let members: Vec<Raw> = serde_json::from_slice(data).unwrap_or_default();
    members.iter().filter_map(|member| Message::parse(member.get().as_bytes()).ok()).collect()
}
