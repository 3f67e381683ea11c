//! `session_create`, `session_close` and `session_list`.

use serde::Serialize;

use super::Action;
use crate::actors::ListedSession;
use crate::error::Result;
use crate::reply::Output;
use crate::tool::arguments::{NoArguments, missing};
use crate::tool::definition::Context;
use crate::tool::request_arguments::SessionArguments;

pub struct CreateSession {
    name: Option<String>,
}

impl Action for CreateSession {
    const NAMES: &[(&str, ())] = &[("session_create", ())];
    type Variant = ();
    type Arguments = SessionArguments;

    fn new((): (), arguments: SessionArguments) -> Result<Self> {
        Ok(Self { name: arguments.id_or_name() })
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        let sender = context.call.sender();
        Ok(Output::new(&sender.sessions().create(sender.scope(), self.name, sender.settings().session_ttl).await?))
    }
}

pub struct CloseSession {
    id_or_name: String,
}

#[derive(Serialize)]
struct Closed {
    closed: bool,
}

impl Action for CloseSession {
    const NAMES: &[(&str, ())] = &[("session_close", ())];
    type Variant = ();
    type Arguments = SessionArguments;

    fn new((): (), arguments: SessionArguments) -> Result<Self> {
        Ok(Self { id_or_name: arguments.id_or_name().ok_or_else(|| missing("session_id"))? })
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        let sender = context.call.sender();
        Ok(Output::new(&Closed { closed: sender.sessions().close(sender.scope(), self.id_or_name).await? }))
    }
}

pub struct ListSessions;

#[derive(Serialize)]
struct Listing {
    count: usize,
    sessions: Vec<ListedSession>,
}

impl Action for ListSessions {
    const NAMES: &[(&str, ())] = &[("session_list", ())];
    type Variant = ();
    type Arguments = NoArguments;

    fn new((): (), _: NoArguments) -> Result<Self> {
        Ok(Self)
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        let sender = context.call.sender();
        let sessions = sender.sessions().list(sender.scope()).await?;
        Ok(Output::new(&Listing { count: sessions.len(), sessions }))
    }
}
