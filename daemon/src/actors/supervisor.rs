//! Runs each actor under ractor, rings its alarm, and reloads it from SQLite if it ever panics.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::time::Duration;

use futures_util::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, RpcReplyPort, SupervisionEvent};
use tokio::sync::{oneshot, watch};

use crate::clock::Alarm;
use crate::error::{Result, internal};

const RELOAD_PAUSE: Duration = Duration::from_secs(1);
const RESTART_PATIENCE: Duration = Duration::from_secs(5);

/// What an actor owns. It can be rebuilt from the store, and handles a message without waiting.
pub trait State: Send + Sized + 'static {
    type Message: Send + Sync + 'static;
    /// What it is loaded from, at the start and after a panic.
    type Source: Clone + Send + Sync + 'static;

    fn load(source: Self::Source, alarm: Alarm) -> impl Future<Output = Result<Self>> + Send;
    fn handle(&mut self, message: Self::Message);
    /// The message that it gets when its alarm rings.
    fn alarm_message(handled: RpcReplyPort<()>) -> Self::Message;
}

/// Sends an answer to an asker, who may have left.
pub fn answer<T>(port: RpcReplyPort<T>, value: T) {
    let _ = port.send(value);
}

/// A message in a mailbox. If its actor dies before reading it, it goes back to its sender.
struct Envelope<M>(Option<(M, oneshot::Sender<M>)>);

impl<M> Drop for Envelope<M> {
    fn drop(&mut self) {
        if let Some((message, sender)) = self.0.take() {
            let _ = sender.send(message);
        }
    }
}

type Mailbox<M> = ActorRef<Envelope<M>>;

/// Reaches an actor across its restarts. Mailboxes are unbounded, but each asker waits for its
/// answer, and the number of calls is bounded.
pub struct Address<M>(watch::Receiver<Mailbox<M>>);

impl<M> Clone for Address<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M: Send + Sync + 'static> Address<M> {
    pub async fn ask<T>(&self, message: impl FnOnce(RpcReplyPort<T>) -> M) -> Result<T> {
        let failed = || internal("an actor failed and is being restarted; try again");
        let (port, answer) = oneshot::channel();
        let mut message = message(port.into());
        loop {
            let (recipient, returned) = self.post(message);
            match returned.await {
                Ok(unread) if self.is_replaced_soon(recipient).await => message = unread,
                Ok(_) => return Err(failed()),
                Err(_was_read) => return answer.await.map_err(|_| failed()),
            }
        }
    }

    /// Makes the actor panic, by sending it an empty envelope.
    #[cfg(test)]
    pub fn crash(&self) {
        self.0.borrow().cast(Envelope(None)).unwrap();
    }

    fn post(&self, message: M) -> (ActorId, oneshot::Receiver<M>) {
        let (sender, returned) = oneshot::channel();
        let mailbox = self.0.borrow();
        let _ = mailbox.cast(Envelope(Some((message, sender))));
        (mailbox.get_id(), returned)
    }

    async fn is_replaced_soon(&self, dead: ActorId) -> bool {
        let mut mailboxes = self.0.clone();
        let successor = mailboxes.wait_for(|mailbox| mailbox.get_id() != dead);
        matches!(tokio::time::timeout(RESTART_PATIENCE, successor).await, Ok(Ok(_)))
    }
}

/// The ractor actor around a state.
struct Owner<S>(PhantomData<fn() -> S>);

impl<S: State> Actor for Owner<S> {
    type Msg = Envelope<S::Message>;
    type State = S;
    type Arguments = S;

    async fn pre_start(&self, _: ActorRef<Self::Msg>, state: S) -> Result<S, ActorProcessingErr> {
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        mut envelope: Self::Msg,
        state: &mut S,
    ) -> Result<(), ActorProcessingErr> {
        let (message, _sender) = envelope.0.take().expect("an envelope is opened once");
        state.handle(message);
        Ok(())
    }
}

async fn spawn<S: State>(source: S::Source, alarm: Alarm, supervisor: ActorCell) -> Result<Mailbox<S::Message>> {
    let state = S::load(source, alarm).await?;
    let (mailbox, _) = Actor::spawn_linked(None, Owner(PhantomData), state, supervisor).await.map_err(internal)?;
    Ok(mailbox)
}

async fn pass_on_alarms<S: State>(alarm: Alarm, address: Address<S::Message>) {
    loop {
        alarm.ringing().await;
        // An actor that is reloaded sets its alarm again.
        let _ = address.ask(S::alarm_message).await;
    }
}

/// Starts an actor's successor under the given supervisor.
type Restart = Box<dyn Fn(ActorCell) -> BoxFuture<'static, Result<ActorId>> + Send>;

enum SupervisorMessage {
    Adopt { child: ActorId, restart: Restart, adopted: RpcReplyPort<()> },
}

pub struct Supervisor(ActorRef<SupervisorMessage>);

impl Supervisor {
    pub async fn start() -> Result<Self> {
        let (actor, _) = Actor::spawn(None, Restarter, ()).await.map_err(internal)?;
        Ok(Self(actor))
    }

    pub async fn start_actor<S: State>(&self, source: S::Source, alarm: Alarm) -> Result<Address<S::Message>> {
        let first = spawn::<S>(source.clone(), alarm.clone(), self.0.get_cell()).await?;
        let child = first.get_id();
        let current = watch::Sender::new(first);
        let address = Address(current.subscribe());
        tokio::spawn(pass_on_alarms::<S>(alarm.clone(), address.clone()));

        let restart: Restart = Box::new(move |supervisor| {
            let successor = spawn::<S>(source.clone(), alarm.clone(), supervisor);
            let current = current.clone();
            Box::pin(async move {
                current.send_replace(successor.await?);
                Ok(current.borrow().get_id())
            })
        });
        self.0.call(|adopted| SupervisorMessage::Adopt { child, restart, adopted }, None).await.map_err(internal)?;
        Ok(address)
    }
}

struct Restarter;

impl Actor for Restarter {
    type Msg = SupervisorMessage;
    type State = HashMap<ActorId, Restart>;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<Self::State, ActorProcessingErr> {
        Ok(HashMap::new())
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        SupervisorMessage::Adopt { child, restart, adopted }: Self::Msg,
        children: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        children.insert(child, restart);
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
