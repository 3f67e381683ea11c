//! All that differs for a modern host when its server is classic.

use std::mem::DropGuard;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::Bridge;
use super::host::HostCall;
use super::link::Link;
use super::message::{MCP, Message, Object};
use crate::error::Result;
use crate::mcp_era::MODERN_VERSION;

const LISTS: [&str; 3] = ["tools", "prompts", "resources"];
const RESOURCES: &str = "resourceSubscriptions";

/// The host's open `subscriptions/listen` requests: the id of each, and what it wants to hear of.
#[derive(Default)]
pub struct Listens(Mutex<Vec<(Value, Value)>>);

impl Listens {
    pub fn resources(&self) -> Vec<String> {
        self.0.lock().iter().flat_map(|(_, filter)| uris_in(filter)).collect()
    }
}

fn uris_in(filter: &Value) -> Vec<String> {
    serde_json::from_value(filter[RESOURCES].clone()).unwrap_or_default()
}

/// The filter for all that a server with these capabilities can tell of.
pub fn all_offered(capabilities: &Value, resources: Value) -> Map<String, Value> {
    let changing = LISTS.iter().filter(|list| capabilities[**list]["listChanged"] == true);
    let mut filter: Map<_, _> = changing.map(|list| (format!("{list}ListChanged"), true.into())).collect();
    if capabilities["resources"]["subscribe"] == true && resources.as_array().is_some_and(|uris| !uris.is_empty()) {
        filter.insert(RESOURCES.into(), resources);
    }
    filter
}

impl Bridge {
    pub async fn serve_modern_host(
        self: &Arc<Self>,
        call: &Arc<HostCall>,
        mut request: Message,
        link: &Arc<Link>,
    ) -> Result<Message> {
        let method = request.method().to_owned();
        let mut result = match method.as_str() {
            "server/discover" => discovery_from(link),
            "subscriptions/listen" => return self.serve_listen(&request, link).await,
            _ => {
                // A server of both eras would take these keys for a request outside its session.
                request.params_mut().edit_meta(|meta| meta.retain(|key, _| !key.starts_with(MCP)));
                // The call may outlast the host's id for it, by being parked.
                let answer = self.call_server(Some(call), &request.with_own_id()).await?;
                let Some(result) = answer.result_object() else { return Ok(answer) };
                result
            }
        };
        result.set("resultType", &"complete");
        if method.ends_with("/list") || matches!(method.as_str(), "resources/read" | "server/discover") {
            result.set("ttlMs", &0);
            result.set("cacheScope", &"private");
        }
        let server = link.greeting().get::<Value>("serverInfo");
        result.edit_meta(|meta| meta.extend(server.map(|server| (format!("{MCP}serverInfo"), server))));
        Ok(Message::success(&result))
    }

    /// It lasts until the host cancels it.
    async fn serve_listen(self: &Arc<Self>, request: &Message, link: &Link) -> Result<Message> {
        let id = request.id.clone().unwrap_or_default();
        let wanted = request.param("notifications");
        let mut filter = all_offered(&link.capabilities(), wanted[RESOURCES].clone());
        filter.retain(|name, _| name == RESOURCES || wanted[name] == true);
        let filter = Value::Object(filter);
        for uri in uris_in(&filter) {
            self.call_server(None, &Message::request("resources/subscribe", &json!({ "uri": uri }))).await?;
        }
        let acknowledgement =
            Message::notice("notifications/subscriptions/acknowledged", &json!({ "notifications": filter }));
        self.host.notify(for_subscription(acknowledgement, &id)).await;
        self.listens.0.lock().push((id.clone(), filter));
        let _open = DropGuard::new(id, |id| self.listens.0.lock().retain(|(open, _)| *open != id));
        std::future::pending().await
    }

    pub async fn notify_modern_host(&self, notice: Message) {
        let is_wanted =
            |filter: &Value| match notice.method().strip_prefix("notifications/").and_then(|it| it.split_once('/')) {
                Some((list, "list_changed")) => filter[format!("{list}ListChanged")] == true,
                Some(("resources", "updated")) => {
                    uris_in(filter).iter().any(|uri| notice.param("uri").as_str().is_some_and(|it| it.starts_with(uri)))
                }
                _ => false,
            };
        let listeners: Vec<_> =
            self.listens.0.lock().iter().filter(|it| is_wanted(&it.1)).map(|it| it.0.clone()).collect();
        for id in listeners {
            self.host.notify(for_subscription(notice.clone(), &id)).await;
        }
        let wants_log = self.host_setup.lock().log_level.is_some();
        if notice.is("notifications/progress") || (notice.is("notifications/message") && wants_log) {
            self.host.notify(notice).await;
        }
    }
}

fn discovery_from(link: &Link) -> Object {
    let mut capabilities = link.capabilities();
    // The classic kind of task has no modern counterpart.
    capabilities.as_object_mut().map(|it| it.shift_remove("tasks"));
    let mut result = Object::default();
    result.set("supportedVersions", &[MODERN_VERSION]);
    result.set("capabilities", &capabilities);
    if let Some(instructions) = link.greeting().get::<String>("instructions") {
        result.set("instructions", &instructions);
    }
    result
}

fn for_subscription(mut notice: Message, id: &Value) -> Message {
    notice.params_mut().edit_meta(|meta| drop(meta.insert(format!("{MCP}subscriptionId"), id.clone())));
    notice
}
