//! A classic host: its handshake, and all that differs when its server is modern.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Bridge;
use super::host::HostCall;
use super::link::Link;
use super::message::{MCP, Message, Object, Raw};
use crate::error::{Because, Kind, Result, quote_start};
use crate::mcp_era;

const MOST_ROUNDS: usize = 32;

impl Bridge {
    /// Each `initialize` opens a session of its own, as it would with the server itself.
    pub async fn greet_classic_host(self: &Arc<Self>) -> Result<Message> {
        if let Some(earlier) = self.link.lock().await.take() {
            earlier.lost.cancel();
            self.transport.end_session(&earlier);
        }
        let link = self.link().await?;
        let discovered = link.greeting();
        if !link.is_modern {
            return Ok(Message::success(&discovered));
        }
        let asked = self.host_setup.lock().hello["protocolVersion"].as_str().map(str::to_owned);
        let server = discovered.get::<Value>("_meta").and_then(|meta| meta.get(format!("{MCP}serverInfo")).cloned());
        let mut result = json!({
            "protocolVersion": asked.as_deref().filter(|it| !mcp_era::is_modern(it)).unwrap_or(mcp_era::NEWEST_CLASSIC_VERSION),
            "capabilities": link.capabilities(),
            "serverInfo": server.unwrap_or_else(|| json!({ "name": "remote", "version": "0" })),
        });
        if let Some(instructions) = discovered.get::<String>("instructions") {
            result["instructions"] = instructions.into();
        }
        Ok(Message::success(&result))
    }

    pub async fn serve_classic_host(
        self: &Arc<Self>,
        call: &Arc<HostCall>,
        request: Message,
        link: &Arc<Link>,
    ) -> Result<Message> {
        match request.method() {
            "resources/subscribe" | "resources/unsubscribe" => self.listen_to_modern_server(link),
            "ping" | "logging/setLevel" => {}
            _ => {
                let request = self.host_setup.lock().add_meta(request);
                return self.call_in_rounds(call, request).await;
            }
        }
        Ok(Message::success(&json!({})))
    }

    /// A modern server asks its questions in a result, and wants the request again with their answers.
    async fn call_in_rounds(self: &Arc<Self>, call: &Arc<HostCall>, first: Message) -> Result<Message> {
        let mut request = first.clone();
        for _ in 0..MOST_ROUNDS {
            let answer = self.call_server(Some(call), &request).await?;
            let wants_input = |result: &Object| result.get::<String>("resultType").as_deref() == Some("input_required");
            let Some(result) = answer.result_object().filter(wants_input) else { return Ok(answer) };
            let mut responses = IndexMap::<String, Raw>::new();
            for (key, question) in result.get::<IndexMap<String, Message>>("inputRequests").unwrap_or_default() {
                let Message { result, error, .. } = self.host.ask(Some(call), question).await;
                let refused = || {
                    Kind::Cancelled.because(format!(
                        "the host did not answer the server: {}",
                        quote_start(&json!(error).to_string())
                    ))
                };
                responses.insert(key, result.ok_or_else(refused)?);
            }
            request = first.clone().with_own_id();
            if !responses.is_empty() {
                request.params_mut().set("inputResponses", &responses);
            }
            if let Some(state) = result.get::<Raw>("requestState") {
                request.params_mut().set("requestState", &state);
            }
        }
        Err(Kind::Protocol.because(format!("the server still wanted input after {MOST_ROUNDS} rounds")))
    }

    pub async fn notify_classic_host(&self, mut notice: Message) {
        if !notice.is("notifications/subscriptions/acknowledged") && !notice.is("notifications/cancelled") {
            notice.params_mut().edit_meta(|meta| meta.retain(|key, _| !key.starts_with(MCP)));
            self.host.notify(notice).await;
        }
    }
}
