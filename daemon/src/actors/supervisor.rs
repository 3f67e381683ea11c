//! Runs a struct as a ractor actor, and reloads it from SQLite if it ever panics.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, RpcReplyPort, SupervisionEvent};
use tokio::sync::{oneshot, watch};

use crate::error::{Error, Kind, Result};

const RELOAD_PAUSE: Duration = Duration::from_secs(1);
const RESTART_PATIENCE: Duration = Duration::from_secs(5);

/// State that an actor owns, and that can be rebuilt from the store.
pub trait Durable: Send + Sized + 'static {
    type Source: Clone + Send + Sync + 'static;

    fn load(source: Self::Source) -> impl Future<Output = Result<Self>> + Send;
}

type Question<S> = Box<dyn FnOnce(&mut S) + Send>;

/// Reaches an actor across its restarts. Mailboxes are unbounded, but each caller waits for its
/// answer, and the number of calls is bounded.
pub struct Handle<S>(watch::Receiver<ActorRef<Question<S>>>);

impl<S> Clone for Handle<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Durable> Handle<S> {
    pub async fn ask<T: Send + 'static>(&self, question: impl FnOnce(&mut S) -> T + Send + 'static) -> Result<T> {
        // Shared, so that a question left in a dead actor's mailbox can go to its successor.
        let unasked = Arc::new(Mutex::new(Some(question)));
        loop {
            let (reply, answer) = oneshot::channel();
            let question = Arc::clone(&unasked);
            let ask: Question<S> = Box::new(move |state| {
                let question = question.lock().take();
                let _ = question.map(|question| reply.send(question(state)));
            });
            let asked = {
                let actor = self.0.borrow();
                let _ = actor.cast(ask);
                actor.get_id()
            };
            if let Ok(answer) = answer.await {
                return Ok(answer);
            }
            if unasked.lock().is_none() || !self.replaced(asked).await {
                return Err(internal("an actor failed and is being restarted; try again"));
            }
        }
    }

    async fn replaced(&self, dead: ActorId) -> bool {
        let mut actors = self.0.clone();
        let successor = actors.wait_for(|actor| actor.get_id() != dead).map(|found| found.is_ok());
        tokio::time::timeout(RESTART_PATIENCE, successor).await.unwrap_or(false)
    }
}

struct Owner<S>(PhantomData<fn() -> S>);

impl<S: Durable> Actor for Owner<S> {
    type Msg = Question<S>;
    type State = S;
    type Arguments = S;

    async fn pre_start(&self, _: ActorRef<Self::Msg>, state: S) -> Result<S, ActorProcessingErr> {
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        question: Self::Msg,
        state: &mut S,
    ) -> Result<(), ActorProcessingErr> {
        question(state);
        Ok(())
    }
}

async fn spawn<S: Durable>(source: S::Source, supervisor: ActorCell) -> Result<ActorRef<Question<S>>> {
    let spawned = Actor::spawn_linked(None, Owner(PhantomData), S::load(source).await?, supervisor).await;
    spawned.map(|(actor, _)| actor).map_err(internal)
}

type Restart = Box<dyn Fn(ActorCell) -> BoxFuture<'static, Result<ActorId>> + Send>;

type Adoption = (ActorId, Restart, RpcReplyPort<()>);

pub struct Supervisor(ActorRef<Adoption>);

impl Supervisor {
    pub async fn start() -> Result<Self> {
        Actor::spawn(None, Restarter, ()).await.map(|(actor, _)| Self(actor)).map_err(internal)
    }

    pub async fn adopt<S: Durable>(&self, source: S::Source) -> Result<Handle<S>> {
        let actor = spawn::<S>(source.clone(), self.0.get_cell()).await?;
        let id = actor.get_id();
        let (publish, handle) = watch::channel(actor);
        let restart: Restart = Box::new(move |supervisor| {
            let (source, publish) = (source.clone(), publish.clone());
            Box::pin(async move {
                let actor = spawn::<S>(source, supervisor).await?;
                let id = actor.get_id();
                publish.send_replace(actor);
                Ok(id)
            })
        });
        self.0.call(|adopted| (id, restart, adopted), None).await.map_err(internal)?;
        Ok(Handle(handle))
    }
}

struct Restarter;

impl Actor for Restarter {
    type Msg = Adoption;
    type State = HashMap<ActorId, Restart>;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<Self::State, ActorProcessingErr> {
        Ok(HashMap::new())
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        child: Self::Msg,
        children: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let (id, restart, adopted) = child;
        children.insert(id, restart);
        Ok(adopted.send(())?)
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Self::Msg>,
        event: SupervisionEvent,
        children: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(child, _) = event else { return Ok(()) };
        let Some(restart) = children.remove(&child.get_id()) else { return Ok(()) };
        let successor = loop {
            match restart(myself.get_cell()).await {
                Ok(successor) => break successor,
                Err(error) => tracing::error!("cannot restart an actor: {error}"),
            }
            tokio::time::sleep(RELOAD_PAUSE).await;
        };
        tracing::warn!("an actor failed, and was restarted from the database");
        children.insert(successor, restart);
        Ok(())
    }
}

fn internal(cause: impl std::fmt::Display) -> Error {
    Kind::Internal.because(cause)
}
