//! `tools/list`: leaving out what cannot be called, and learning what goes into headers.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Bridge;
use super::headers::{Mirrored, mirrored_in};
use super::link::Link;
use super::message::{Message, Object, Raw};
use crate::error::Result;

const MOST_TOOLS: usize = 10_000;
const MOST_PAGES: usize = 100;

/// Those tools that mirror any argument.
#[derive(Default)]
pub struct Tools(Mutex<HashMap<String, Vec<Mirrored>>>);

impl Tools {
    pub fn mirrored(&self, tool: &str) -> Vec<Mirrored> {
        self.0.lock().get(tool).cloned().unwrap_or_default()
    }

    /// Says whether the tool is sound.
    fn learn(&self, name: &str, tool: &Object) -> bool {
        let Some(mirrored) = mirrored_in(&tool.get("inputSchema").unwrap_or_default()) else { return false };
        let mut known = self.0.lock();
        known.remove(name);
        if !mirrored.is_empty() && known.len() < MOST_TOOLS {
            known.insert(name.to_owned(), mirrored);
        }
        true
    }
}

impl Bridge {
    pub async fn screen_tools(self: &Arc<Self>, answer: Message) -> Result<Message> {
        let Some(mut result) = answer.result_object() else { return Ok(answer) };
        let Some(mut tools) = result.get::<Vec<Raw>>("tools") else { return Ok(answer) };
        let is_modern = self.link().await?.is_modern;
        let profile = self.transport.services().profile_or_url(self.transport.profile_name())?;
        tools.retain(|tool| {
            let tool = Object::of(tool);
            let name: String = tool.get("name").unwrap_or_default();
            profile.allows_tool(&name) && (!is_modern || self.tools.learn(&name, &tool))
        });
        result.set("tools", &tools);
        Ok(Message::success(&result))
    }

    /// For a host that calls a tool without having listed it, as after the daemon's restart.
    pub async fn learn_tools(self: &Arc<Self>, link: &Arc<Link>) -> Result<()> {
        let mut params = json!({});
        for _ in 0..MOST_PAGES {
            let request = self.host_setup.lock().add_meta(Message::request("tools/list", &params));
            let Some(result) = self.exchange(link, None, &request).await?.result() else { break };
            for tool in result.get::<Vec<Object>>("tools").unwrap_or_default() {
                self.tools.learn(&tool.get::<String>("name").unwrap_or_default(), &tool);
            }
            let Some(cursor @ Value::String(_)) = result.get("nextCursor") else { break };
            params = json!({ "cursor": cursor });
        }
        Ok(())
    }
}
