//! Carrying a request to the server, and all that comes back to where it belongs.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::Bridge;
use super::host::HostCall;
use super::link::Link;
use super::message::{HEADER_MISMATCH, METHOD_NOT_FOUND, Message, UNSUPPORTED_VERSION};
use super::outcome::{Outcome, cut_off, refusal_in};
use crate::call::{can_be_asked, cancellation_notice, decision_in, elicitation};
use crate::error::{Error, Kind, Result};
use crate::history::CallClass;

const MOST_TRIES: usize = 3;
const MOST_QUESTIONS: usize = 256;

impl Bridge {
    /// Has the server answer a host's request, whatever the era of each.
    pub async fn forward(self: &Arc<Self>, call: &Arc<HostCall>, request: Message) -> Result<Message> {
        let link = self.ready_link().await?;
        match (call.is_modern, link.is_modern) {
            (true, false) => Box::pin(self.serve_modern_host(call, request, &link)).await,
            (false, true) => Box::pin(self.serve_classic_host(call, request, &link)).await,
            (true, true) if request.is("server/discover") => Ok(Message::success(&link.greeting())),
            (true, true) => self.call_server(Some(call), &request).await.map(Message::with_result_type),
            (false, false) => self.call_server(Some(call), &request).await,
        }
    }

    /// Sends it again only where the server has surely not acted on it, or it only reads.
    pub async fn call_server(self: &Arc<Self>, call: Option<&Arc<HostCall>>, request: &Message) -> Result<Message> {
        let mut tries = 0;
        loop {
            tries += 1;
            let link = self.ready_link().await?;
            let outcome = self.exchange(&link, call, request).await;
            let code = outcome.as_ref().ok().and_then(|outcome| outcome.error()?["code"].as_i64());
            let has_session = link.has_session() || link.post_url().is_some();
            match outcome {
                _ if tries == MOST_TRIES => return outcome?.into_answer(),
                Ok(refused) if has_session && refused.means_lost_session() => link.lost.cancel(),
                Ok(Outcome::Refused { .. }) if code == Some(UNSUPPORTED_VERSION) && !link.is_modern => {
                    link.lost.cancel()
                }
                Ok(Outcome::Refused { .. })
                    if code == Some(HEADER_MISMATCH) && tries == 1 && request.is("tools/call") =>
                {
                    Box::pin(self.learn_tools(&link)).await?;
                }
                Err(error) if tries == 1 && request.only_reads() && was_dropped(&error) => continue,
                outcome => return outcome?.into_answer(),
            }
        }
    }

    /// One request on one link. Dropping it cancels the request.
    pub async fn exchange(
        self: &Arc<Self>,
        link: &Arc<Link>,
        call: Option<&Arc<HostCall>>,
        request: &Message,
    ) -> Result<Outcome> {
        let mut spec = self.transport.post(link, request)?;
        if link.is_modern {
            spec.headers.extend(super::headers::for_request(request, &self.tools));
        }
        let id = request.id.clone().unwrap_or_default();
        let (answer, answered) = oneshot::channel();
        link.awaited.lock().insert(id.to_string(), answer);
        let mut open =
            OpenRequest { bridge: self, link, id, must_be_called_off: !link.is_modern && !request.is("initialize") };
        let class = if request.is("subscriptions/listen") { CallClass::Listening } else { CallClass::Ordinary };
        let mut response = self.transport.send(&spec, class).await;
        if let Some(id) = response.as_ref().err().and_then(|error| error.details.approval_id.clone())
            && Box::pin(self.has_person_decided(call, &id)).await
        {
            response = self.transport.send(&spec, class).await;
        }
        let mut response =
            response.inspect_err(|error| open.must_be_called_off &= error.kind == Kind::OutcomeUnknown)?;
        if !response.status.is_success() {
            open.must_be_called_off = false;
            let refusal = refusal_in(&mut response, request).await;
            // A gateway that gave up, or the page that a redirect led to, cannot tell whether the tool ran.
            let is_from_gateway = matches!(response.status.as_u16(), 502 | 504) && refusal.error().is_none();
            if request.is("tools/call") && (is_from_gateway || response.has_changed_method) {
                return Err(cut_off(format!("there was only the status {}", response.status)));
            }
            return Ok(refusal);
        }
        if request.is("initialize") || request.is("server/discover") {
            link.note_move(response.moved_to.clone());
        }
        if request.is("initialize") {
            link.note_session(response.session.clone());
        }
        let bridge = Arc::clone(self);
        let own_link = Arc::clone(link);
        let call = call.cloned();
        let key = open.id.to_string();
        // In a task of its own, so that the answer need not wait for its stream to end.
        let reading =
            AbortOnDropHandle::new(tokio::spawn(
                async move { bridge.read_answer(&own_link, call, key, response).await },
            ));
        let outcome = answered.await.unwrap_or_else(|_| Err(cut_off("the server's stream ended")));
        open.must_be_called_off = outcome.is_err() && open.must_be_called_off;
        reading.detach();
        outcome
    }

    async fn has_person_decided(&self, call: Option<&Arc<HostCall>>, approval: &str) -> bool {
        let approvals = self.transport.services().approvals();
        let can_ask = call.is_some() && can_be_asked(&self.host_setup.lock().hello["capabilities"]);
        let Some((text, _)) = approvals.question(approval).filter(|_| can_ask) else { return false };
        let question = elicitation(&text);
        let answer = self.host.ask(call, Message::notice("elicitation/create", &question["params"])).await;
        let decision = decision_in(&json!(answer.result));
        decision.inspect(|approves| _ = approvals.decide(approval, *approves)).is_some()
    }

    /// Sends a notification or a response.
    pub async fn tell(&self, link: &Link, message: &Message) -> Result<()> {
        let spec = self.transport.post(link, message)?;
        let mut response = self.transport.send(&spec, CallClass::Ordinary).await?;
        if !response.status.is_success() {
            return Err(refusal_in(&mut response, message).await.into_error());
        }
        // Read to its end, the connection can be used again.
        let _ = tokio::time::timeout(std::time::Duration::from_millis(100), response.next_data()).await;
        Ok(())
    }

    pub async fn pass_notice(self: &Arc<Self>, notice: Message) {
        if let Ok(link) = self.ready_link().await
            && !link.is_modern
        {
            let _ = self.tell(&link, &notice).await;
        }
    }

    /// Takes one message from the server. `call` is the one whose stream it came on.
    pub async fn dispatch(self: &Arc<Self>, link: &Arc<Link>, call: Option<&Arc<HostCall>>, message: Message) {
        match (&message.id, &message.method) {
            (Some(id), None) => {
                let awaited = link.awaited.lock().remove(&id.to_string());
                if let Some(asker) = awaited {
                    let _ = asker.send(Ok(Outcome::Answered(message)));
                }
            }
            (Some(_), Some(_)) => self.pass_question(link, call, message),
            (None, Some(_)) if message.is("notifications/cancelled") && !link.is_modern => {
                link.questions.lock().remove(&message.param("requestId").to_string()).inspect(|asking| asking.abort());
            }
            (None, Some(_)) => match (self.is_host_modern(), link.is_modern) {
                (true, false) => self.notify_modern_host(message).await,
                (false, true) => self.notify_classic_host(message).await,
                _ => self.host.notify(message).await,
            },
            (None, None) => {}
        }
    }

    fn is_host_modern(&self) -> bool {
        self.host_setup.lock().is_modern
    }

    fn pass_question(self: &Arc<Self>, link: &Arc<Link>, call: Option<&Arc<HostCall>>, question: Message) {
        let bridge = Arc::clone(self);
        let own_link = Arc::clone(link);
        let id = question.id.clone();
        let key = json!(id).to_string();
        let is_modern = self.is_host_modern();
        let call = call.cloned().or_else(|| self.host.call_to_ask_through().filter(|_| is_modern));
        let mut questions = link.questions.lock();
        questions.retain(|_, asking| !asking.is_finished());
        if questions.len() >= MOST_QUESTIONS {
            return;
        }
        let ask = async move {
            let mut answer = match &call {
                _ if is_modern && question.is("ping") => Message::success(&json!({})),
                None if is_modern => Message::failure(METHOD_NOT_FOUND, "this client can be asked only during a call"),
                call => bridge.host.ask(call.as_ref(), question).await,
            };
            answer.id = id;
            let _ = bridge.tell(&own_link, &answer).await;
        };
        questions.insert(key, self.spawn(ask));
    }
}

fn was_dropped(error: &Error) -> bool {
    error.kind == Kind::OutcomeUnknown && error.details.cause != Some(Kind::Timeout)
}

/// A request that is owed an answer. A classic server works on until it is told to stop.
struct OpenRequest<'a> {
    bridge: &'a Arc<Bridge>,
    link: &'a Arc<Link>,
    id: Value,
    must_be_called_off: bool,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        self.link.awaited.lock().remove(&self.id.to_string());
        let transport = &self.bridge.transport;
        // With no session, the same id may be some other client's.
        if self.must_be_called_off
            && (self.link.has_session() || self.link.post_url().is_some())
            && let Ok(spec) = transport.post(self.link, &Message::default())
        {
            cancellation_notice(transport.services(), transport.source(CallClass::Background), spec, &self.id);
        }
    }
}
