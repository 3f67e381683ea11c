//! The host's side of a bridge: its calls, and the questions that it is asked.
//!
//! A classic host is sent a question as a request. A modern one can only be given it as the result of its own call,
//! which is then *parked* until the host repeats it with the answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http_mcp_proto::{FromDaemon, frame};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::message::{INTERNAL_ERROR, Message, Object, Raw};
use crate::ids;
use crate::mcp::SendHalf;

const MOST_CALLS: usize = 256;
const MOST_QUESTIONS: usize = 64;
const MOST_UNWRITTEN: usize = 16;
const TIME_TO_ANSWER: Duration = Duration::from_secs(900);
const LONGEST_NAME: usize = 40;
const PARKED: &str = "http-mcp-parked-";
const QUESTION: &str = "question";

pub struct Host {
    frames: mpsc::Sender<Vec<u8>>,
    state: Mutex<State>,
    call_ended: Notify,
}

#[derive(Default)]
struct State {
    name: Option<Arc<str>>,
    /// By the id that the host waits under.
    calls: HashMap<String, Arc<HostCall>>,
    /// By the id, or the `requestState`, that the answer will bear.
    questions: HashMap<String, Question>,
}

struct Question {
    answer: oneshot::Sender<Message>,
    parked: Option<Arc<HostCall>>,
}

pub struct HostCall {
    pub is_modern: bool,
    pub cancelled: CancellationToken,
    method: String,
    /// The one that the server knows.
    first_progress_token: Value,
    round: Mutex<Round>,
    /// Held while it is parked.
    turn: tokio::sync::Mutex<()>,
}

/// The request that the host is waiting on now.
#[derive(Clone)]
struct Round {
    id: String,
    progress_token: Value,
}

impl Host {
    pub fn start(mut socket: SendHalf, gone: CancellationToken) -> Arc<Self> {
        let (frames, mut queue) = mpsc::channel::<Vec<u8>>(MOST_UNWRITTEN);
        tokio::spawn(async move {
            let _guard = gone.drop_guard();
            while let Some(mut batch) = queue.recv().await {
                while batch.len() < 64 << 10
                    && let Ok(more) = queue.try_recv()
                {
                    batch.extend(more);
                }
                socket.write_all(&batch).await?;
            }
            std::io::Result::Ok(())
        });
        Arc::new(Self { frames, state: Mutex::default(), call_ended: Notify::new() })
    }

    pub fn name(&self) -> Arc<str> {
        self.state.lock().name.clone().unwrap_or_else(|| "agent".into())
    }

    pub fn set_name(&self, name: &str) {
        self.state.lock().name = Some(name.chars().take(LONGEST_NAME).collect::<String>().into());
    }

    /// `None` if the request has been dealt with: it was refused, or it woke a parked call.
    pub async fn open_call(&self, id: String, request: &Message) -> Option<Arc<HostCall>> {
        let round = Round { id, progress_token: request.param("_meta")["progressToken"].clone() };
        let refusal = match request.param("requestState").as_str().filter(|state| state.starts_with(PARKED)) {
            Some(state) if self.wake(state, &round, request) => return None,
            Some(_) => "the question was answered too late, or the daemon has restarted since; make the call afresh",
            None if self.state.lock().calls.len() >= MOST_CALLS => "too many requests are open; try again later",
            None => {
                let call = Arc::new(HostCall {
                    is_modern: request.is_modern(),
                    cancelled: CancellationToken::new(),
                    method: request.method().to_owned(),
                    first_progress_token: round.progress_token.clone(),
                    round: Mutex::new(round.clone()),
                    turn: Default::default(),
                });
                self.state.lock().calls.insert(round.id, Arc::clone(&call));
                return Some(call);
            }
        };
        self.answer_id(&round.id, Message::failure(INTERNAL_ERROR, refusal)).await;
        None
    }

    fn wake(&self, key: &str, round: &Round, request: &Message) -> bool {
        let mut state = self.state.lock();
        let Some(Question { answer, parked: Some(call) }) = state.questions.remove(key) else { return false };
        *call.round.lock() = round.clone();
        state.calls.insert(round.id.clone(), call);
        let responses = request.params.as_ref().and_then(|params| params.get::<Object>("inputResponses"));
        let given = responses.and_then(|responses| responses.get::<Raw>(QUESTION));
        let _ = answer.send(given.map_or_else(unanswered, |result| Message::success(&result)));
        true
    }

    pub fn cancel_call(&self, notice: &Message) {
        if let Some(call) = self.close(&notice.param("requestId").to_string()) {
            call.cancelled.cancel();
        }
    }

    fn close(&self, id: &str) -> Option<Arc<HostCall>> {
        self.call_ended.notify_one();
        self.state.lock().calls.remove(id)
    }

    pub async fn reply(&self, call: &HostCall, answer: Message) {
        let _not_parked = call.turn.lock().await;
        self.end_round(call, answer).await;
    }

    async fn end_round(&self, call: &HostCall, answer: Message) {
        let id = call.round.lock().id.clone();
        let is_open = self.state.lock().calls.get(&id).is_some_and(|open| std::ptr::eq(&**open, call));
        if is_open {
            self.answer_id(&id, answer).await;
            self.close(&id);
        }
    }

    /// Also for a request that never became a call.
    pub async fn answer_id(&self, id: &str, mut answer: Message) {
        answer.id = serde_json::from_str(id).ok();
        self.send(&FromDaemon::Reply { id, line: &answer.to_line() }).await;
    }

    pub async fn notify(&self, mut notice: Message) {
        if notice.is("notifications/progress") {
            let token = notice.param("progressToken");
            let call = self.state.lock().calls.values().find(|call| call.first_progress_token == token).cloned();
            let Some(call) = call else { return };
            notice.params_mut().set("progressToken", &call.round.lock().progress_token);
        }
        self.send(&FromDaemon::Unprompted { line: &notice.to_line() }).await;
    }

    /// An open call that a modern host could be asked through, for a question that names none.
    pub fn call_to_ask_through(&self) -> Option<Arc<HostCall>> {
        self.state.lock().calls.values().find(|call| call.can_carry_question()).cloned()
    }

    /// Gives the host's answer, or an error in its place. `call` is what the question belongs to.
    pub async fn ask(&self, call: Option<&Arc<HostCall>>, question: Message) -> Message {
        if self.state.lock().questions.len() >= MOST_QUESTIONS {
            return Message::failure(INTERNAL_ERROR, "the client has too many questions open");
        }
        let (answer, answered) = oneshot::channel();
        let answered = async { tokio::time::timeout(TIME_TO_ANSWER, answered).await.ok()?.ok() };
        match call.filter(|call| call.is_modern) {
            Some(call) if call.can_carry_question() => {
                let _parked = call.turn.lock().await;
                let open = self.expect(ids::random::<16>(PARKED), Question { answer, parked: Some(Arc::clone(call)) });
                let asked =
                    json!({ QUESTION: { "method": question.method, "params": question.params.unwrap_or_default() } });
                let result =
                    json!({ "resultType": "input_required", "inputRequests": asked, "requestState": open.key });
                self.end_round(call, Message::success(&result)).await;
                answered.await.unwrap_or_else(|| {
                    call.cancelled.cancel();
                    unanswered()
                })
            }
            Some(_) => unanswered(),
            None => {
                // A host outlives daemons and links, so no id of a server's is safe to ask under.
                let question = question.with_own_id();
                let key = question.id.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
                let _open = self.expect(key, Question { answer, parked: None });
                self.send(&FromDaemon::Unprompted { line: &question.to_line() }).await;
                answered.await.unwrap_or_else(unanswered)
            }
        }
    }

    fn expect(&self, key: String, question: Question) -> OpenQuestion<'_> {
        self.state.lock().questions.insert(key.clone(), question);
        OpenQuestion { host: self, key }
    }

    pub fn take_answer(&self, answer: Message) {
        let key = answer.id.as_ref().and_then(Value::as_str).unwrap_or_default();
        let question = self.state.lock().questions.remove(key);
        if let Some(question) = question {
            let _ = question.answer.send(answer);
        }
    }

    /// The host's own shim shows the page, since only it has the person's desktop for certain.
    pub fn open_in_browser(&self, url: &str) {
        let _ = self.frames.try_send(frame::encode(&FromDaemon::OpenInBrowser(url)));
    }

    pub async fn announce_retirement(&self) {
        self.send(&FromDaemon::Retiring).await;
    }

    /// Waits until all calls that will ever end have been answered.
    pub async fn settle(&self) {
        while self.state.lock().calls.values().any(|call| call.method != "subscriptions/listen") {
            self.call_ended.notified().await;
        }
    }

    async fn send(&self, message: &FromDaemon<'_>) {
        let _ = self.frames.send(frame::encode(message)).await;
    }
}

impl HostCall {
    fn can_carry_question(&self) -> bool {
        matches!(self.method.as_str(), "tools/call" | "prompts/get" | "resources/read")
    }
}

/// Withdraws its question if nobody waits for the answer any more.
struct OpenQuestion<'a> {
    host: &'a Host,
    key: String,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if self.host.state.lock().questions.remove(&self.key).is_some_and(|question| question.parked.is_none()) {
            let notice = Message::notice("notifications/cancelled", &json!({ "requestId": self.key }));
            let _ = self.host.frames.try_send(frame::encode(&FromDaemon::Unprompted { line: &notice.to_line() }));
        }
    }
}

fn unanswered() -> Message {
    Message::failure(INTERNAL_ERROR, "the client gave no answer")
}
