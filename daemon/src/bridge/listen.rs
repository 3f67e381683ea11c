//! Reading a server's streams, and opening them again when they end.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode};
use serde_json::json;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Bridge;
use super::host::HostCall;
use super::link::Link;
use super::message::Message;
use super::outcome::{Outcome, cut_off};
use super::transport::Response;
use crate::error::Result;
use crate::history::CallClass;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_FAILED_RESUMPTIONS: usize = 3;
/// Against the specification, some servers answer on their other stream.
const TIME_TO_ANSWER_ELSEWHERE: Duration = Duration::from_secs(30);
/// How long a stream may go on after its answer. Read to its end, its connection can be used again.
const TIME_TO_END: Duration = Duration::from_secs(1);

/// What it takes to go on with a stream.
#[derive(Default)]
struct Bookmark {
    last_event: Option<http::HeaderValue>,
    pause: Option<Duration>,
}

impl Bookmark {
    fn note(&mut self, response: &Response) {
        let Some(events) = &response.events else { return };
        self.last_event =
            events.last_id().and_then(|id| http::HeaderValue::from_bytes(id).ok()).or(self.last_event.take());
        self.pause = events.retry().or(self.pause);
    }

    fn pause(&self) -> Duration {
        self.pause.unwrap_or(FIRST_PAUSE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }
}

impl Bridge {
    /// Reads the response to the request with id `key`, and fails that request if no answer is to come.
    pub async fn read_answer(
        self: &Arc<Self>,
        link: &Arc<Link>,
        call: Option<Arc<HostCall>>,
        key: String,
        response: Response,
    ) {
        let may_come_elsewhere = response.status == StatusCode::ACCEPTED && !link.is_modern;
        let is_stream = response.events.is_some();
        let mut bookmark = Bookmark::default();
        let mut opened = Ok(response);
        let mut failures = 0;
        let problem = loop {
            let ended = match &mut opened {
                Ok(response) if response.status.is_success() => {
                    let read = self.read_until_answered(link, call.as_ref(), &key, response).await;
                    let before = bookmark.last_event.clone();
                    bookmark.note(response);
                    failures = if bookmark.last_event == before { failures + 1 } else { 0 };
                    read
                }
                Ok(response) => {
                    break format!("its stream broke off, and the server answered {} to going on", response.status);
                }
                Err(error) => {
                    failures += 1;
                    Err(Clone::clone(&*error))
                }
            };
            if link.post_url().is_some() || !link.awaited.lock().contains_key(&key) {
                return;
            }
            if may_come_elsewhere {
                drop(opened);
                tokio::time::sleep(TIME_TO_ANSWER_ELSEWHERE).await;
                break "the server only accepted the request".to_owned();
            }
            if link.is_modern || bookmark.last_event.is_none() || failures >= MOST_FAILED_RESUMPTIONS {
                let usual =
                    if is_stream { "the server's stream ended" } else { "the response holds none; check the URL" };
                break ended.err().map_or(usual.to_owned(), |error| error.message);
            }
            tokio::time::sleep(bookmark.pause()).await;
            opened = Box::pin(self.open_stream(link, &bookmark)).await;
        };
        if let Some(asker) = link.awaited.lock().remove(&key) {
            let _ = asker.send(Err(cut_off(&problem)));
        }
    }

    async fn read_until_answered(
        self: &Arc<Self>,
        link: &Arc<Link>,
        call: Option<&Arc<HostCall>>,
        key: &str,
        response: &mut Response,
    ) -> Result<()> {
        while link.awaited.lock().contains_key(key) {
            let Some(mut message) = response.next_message().await? else { return Ok(()) };
            // An error in reading the request bears no id.
            if message.id.is_none() && message.error.is_some() {
                message.id = serde_json::from_str(key).ok();
            }
            self.dispatch(link, call, message).await;
        }
        tokio::time::timeout(TIME_TO_END, self.read_to_end(link, response)).await.unwrap_or(Ok(()))
    }

    async fn read_to_end(self: &Arc<Self>, link: &Arc<Link>, response: &mut Response) -> Result<()> {
        while let Some(message) = response.next_message().await? {
            self.dispatch(link, None, message).await;
        }
        Ok(())
    }

    async fn open_stream(&self, link: &Link, bookmark: &Bookmark) -> Result<Response> {
        let mut spec = self.transport.request(Method::GET, link)?;
        spec.headers.extend(bookmark.last_event.clone().map(|id| (http::HeaderName::from_static("last-event-id"), id)));
        self.transport.send_without_login(&spec, CallClass::Listening).await
    }

    /// Under HTTP+SSE the session lasts as long as its one stream.
    pub fn read_only_stream(self: &Arc<Self>, link: &Arc<Link>, mut stream: Response) {
        let bridge = Arc::clone(self);
        let link = Arc::clone(link);
        self.spawn(async move {
            link.lost.run_until_cancelled(bridge.read_to_end(&link, &mut stream)).await;
            link.lost.cancel();
            link.awaited.lock().clear();
        });
    }

    /// For what the server says outside any request. What it gives resolves once the first try has been answered.
    pub fn listen_to_classic_server(self: &Arc<Self>, link: &Arc<Link>) -> oneshot::Receiver<()> {
        let (trying, tried) = oneshot::channel();
        if link.post_url().is_some() {
            return tried;
        }
        let bridge = Arc::clone(self);
        let link = Arc::clone(link);
        self.spawn(async move {
            if link.lost.run_until_cancelled(bridge.listen_while_session_lasts(&link, trying)).await == Some(true) {
                link.lost.cancel();
                let _ = bridge.ready_link().await;
            }
        });
        tried
    }

    /// Says whether the session was lost, rather than the server having no such stream.
    async fn listen_while_session_lasts(self: &Arc<Self>, link: &Arc<Link>, trying: oneshot::Sender<()>) -> bool {
        let mut trying = Some(trying);
        let mut bookmark = Bookmark::default();
        let mut has_listened = false;
        let mut pause = FIRST_PAUSE;
        loop {
            let opened = self.open_stream(link, &bookmark).await;
            trying.take();
            match opened {
                Ok(mut response) if response.status.is_success() && response.events.is_some() => {
                    let opened_at = tokio::time::Instant::now();
                    let _ = self.read_to_end(link, &mut response).await;
                    bookmark.note(&response);
                    if !has_listened || opened_at.elapsed() > FIRST_PAUSE {
                        pause = bookmark.pause();
                    }
                    has_listened = true;
                }
                Ok(response) if response.status.as_u16() < 500 && !matches!(response.status.as_u16(), 409 | 429) => {
                    return has_listened && link.has_session() && matches!(response.status.as_u16(), 400 | 404);
                }
                Err(error) if error.kind == crate::error::Kind::Blocked => return false,
                _ => {}
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// For a classic host, which expects to hear of changes unasked. It replaces any earlier subscription.
    pub fn listen_to_modern_server(self: &Arc<Self>, link: &Arc<Link>) {
        let host_setup = self.host_setup.lock().clone();
        let replaced = CancellationToken::new();
        std::mem::replace(&mut *link.listening.lock(), replaced.clone()).cancel();
        let filter = super::modern_host::all_offered(&link.capabilities(), json!(host_setup.resources));
        if host_setup.is_modern || filter.is_empty() {
            return;
        }
        let bridge = Arc::clone(self);
        let link = Arc::clone(link);
        let listen = async move {
            let mut pause = FIRST_PAUSE;
            loop {
                let request = Message::request("subscriptions/listen", &json!({ "notifications": filter }));
                let opened_at = tokio::time::Instant::now();
                match bridge.exchange(&link, None, &host_setup.add_meta(request)).await {
                    Ok(Outcome::Refused { status, .. }) if status.as_u16() < 500 => return,
                    Ok(answered) if answered.error().is_some() => return,
                    Err(error) if !error.is_transient() && error.kind != crate::error::Kind::OutcomeUnknown => return,
                    _ => pause = if opened_at.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { pause },
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        };
        self.spawn(async move { replaced.run_until_cancelled(listen).await.unwrap_or_default() });
    }
}
