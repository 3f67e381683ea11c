//! The command line's requests.

use std::io;
use std::sync::Arc;

use http_mcp_proto::{Command, FromDaemon, frame};
use serde_json::{Map, Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::oneshot;

use super::Daemon;
use crate::call::{Access, Output};
use crate::config::Environment;
use crate::error::{Kind, Result, invalid};
use crate::json;
use crate::mcp::SendHalf;
use crate::tool::{Client, HTTP, Invocation, contained};

pub const AGENT: &str = "cli";

pub async fn send(socket: &mut SendHalf, message: FromDaemon<'_>) -> Result<()> {
    socket.write_all(&frame::encode(&message)).await.map_err(|_| Kind::Cancelled.because("the command line has gone"))
}

impl Daemon {
    pub(super) async fn answer(
        &self,
        command: Command,
        environment: Environment,
        socket: &mut SendHalf,
    ) -> io::Result<()> {
        let mut output = contained(self.perform(command, environment, socket)).await;
        let json = output.take_text().await.joined().await;
        send(socket, FromDaemon::Done { failed: output.failed, json: &json }).await.map_err(io::Error::other)
    }

    async fn perform(&self, command: Command, environment: Environment, socket: &mut SendHalf) -> Result<Output> {
        let services = &self.toolbox.services;
        let result = match command {
            Command::Call(arguments) => {
                let arguments: Map<String, Value> = json::parse(arguments.as_bytes())
                    .map_err(|error| invalid(format!("the call is not a JSON object: {error}")))?;
                let client = Client::new(environment, Access::Agent);
                let invocation = Invocation {
                    tool: &HTTP,
                    arguments,
                    client: &client,
                    agent: AGENT.into(),
                    progress: Arc::default(),
                };
                return Ok(self.toolbox.call(invocation).await);
            }
            Command::Transfer(order) => {
                return self.transfer(&order, &Client::new(environment, Access::Person), socket).await;
            }
            Command::Status => {
                let mut status = self.web.status();
                // The asker is no agent.
                status["clients"] = self.clients.borrow().saturating_sub(1).into();
                status
            }
            Command::Stop => {
                self.stop.cancel();
                json!({ "pid": std::process::id() })
            }
            Command::List(table) => {
                // `json!` would copy them.
                Map::from_iter([("rows".into(), self.web.table(table, None).await?)]).into()
            }
            Command::Cancel(id) => json!({ "cancelled": self.web.cancel(&id).await? }),
            Command::Login(name) => {
                let caller = Client::new(environment, Access::Person).caller(services, Arc::default())?;
                let (profile, (show, shown)) = (caller.profile(&name)?, oneshot::channel::<Value>());
                let prompt = async {
                    let Ok(prompt) = shown.await else { return Ok(()) };
                    send(socket, FromDaemon::Event(&prompt.to_string())).await
                };
                tokio::try_join!(profile.log_in(&caller.context, |prompt| drop(show.send(prompt))), prompt)?;
                json!({})
            }
            Command::Logout(name) => {
                json!({ "forgotten": services.profiles.get(&name)?.log_out(&services.network).await? })
            }
            Command::CreateKey { name, scopes, ttl } => {
                json!({ "key": self.web.keys.create(name, scopes, ttl.as_deref()).await? })
            }
            Command::RevokeKey(name) => self.web.keys.revoke(&name).await.map(|()| json!({}))?,
            Command::Open { scopes } => {
                let (origin, key) = self.web.open(scopes).await?;
                json!({ "origin": origin, "key": key })
            }
        };
        Ok(Output::of(result))
    }
}
