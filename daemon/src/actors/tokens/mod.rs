//! The token actor: the cache, and who may do an exchange. It answers with a token, a wait or a
//! lease, and never touches the network itself.

mod lease;
mod rotations;
mod state;

use std::sync::Arc;

use lease::Slot;
pub use lease::{Lease, Wait};
use ractor::RpcReplyPort;
pub use rotations::RefreshToken;
use serde::Serialize;
use state::TokenCache;

use super::supervisor::{Address, Supervisor};
use crate::clock::Alarm;
use crate::error::Result;
use crate::store::{Pending, Store, Token};

pub(super) enum Message {
    Request { request: TokenRequest, reply: RpcReplyPort<TokenAnswer> },
    Fill { slot: Slot, token: Arc<Token>, reply: RpcReplyPort<Pending> },
    MarkRefused { key: String, token: Arc<Token>, reply: RpcReplyPort<Pending> },
    OfProfile { profile: String, reply: RpcReplyPort<Option<Arc<Token>>> },
    HasLogin { key: String, reply: RpcReplyPort<bool> },
    Clear { profile: Option<String>, reply: RpcReplyPort<(usize, Pending)> },
    List(RpcReplyPort<Vec<ListedToken>>),
    EraseExpired(RpcReplyPort<()>),
}

#[derive(Clone, Default)]
pub struct TokenRequest {
    /// A fingerprint of everything that shapes the token, but for a refresh token.
    pub key: String,
    pub refresh_token: Option<RefreshToken>,
    /// A profile's login is neither evicted nor cleared.
    pub profile: Option<String>,
    pub bypass_cache: bool,
    /// A token that a server has just turned down.
    pub rejected: Option<Arc<Token>>,
}

pub enum TokenAnswer {
    Cached(Arc<Token>),
    Wait(Wait),
    Lease(Lease),
}

#[derive(Serialize)]
pub struct ListedToken {
    key: String,
    expires_in_s: i64,
    token_type: String,
    scope: Option<String>,
    has_refresh: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
}

#[derive(Clone)]
pub struct Tokens(pub(super) Address<Message>);

impl Tokens {
    pub(super) async fn start(supervisor: &Supervisor, store: &Store) -> Result<Self> {
        supervisor.start_actor::<TokenCache>(store.clone(), Alarm::for_expiry()).await.map(Self)
    }

    pub async fn request(&self, request: TokenRequest) -> Result<TokenAnswer> {
        self.0.ask(|reply| Message::Request { request, reply }).await
    }

    /// Keeps what a lease's exchange brought. It is on disk when this returns.
    pub async fn fill(&self, lease: &Lease, token: Arc<Token>) -> Result<()> {
        self.fill_slot(lease.slot.clone(), token).await
    }

    /// Keeps a person's login.
    pub async fn log_in(&self, key: String, profile: String, token: Arc<Token>) -> Result<()> {
        self.fill_slot(Slot { key, profile: Some(profile), ..Slot::default() }, token).await
    }

    async fn fill_slot(&self, slot: Slot, token: Arc<Token>) -> Result<()> {
        let saved = self.0.ask(|reply| Message::Fill { slot, token, reply }).await?;
        saved.done().await
    }

    /// Notes on disk that a person's login no longer works, unless another has taken its place.
    pub async fn mark_refused(&self, key: String, token: Arc<Token>) -> Result<()> {
        self.0.ask(|reply| Message::MarkRefused { key, token, reply }).await?.done().await
    }

    pub async fn of_profile(&self, profile: String) -> Result<Option<Arc<Token>>> {
        self.0.ask(|reply| Message::OfProfile { profile, reply }).await
    }

    /// Whether the key has a token that works or can be refreshed.
    pub async fn has_login(&self, key: String) -> Result<bool> {
        self.0.ask(|reply| Message::HasLogin { key, reply }).await
    }

    /// Erases one profile's login or, given `None`, every token that is no profile's. Gives their number.
    pub async fn clear(&self, profile: Option<String>) -> Result<usize> {
        let (count, erased) = self.0.ask(|reply| Message::Clear { profile, reply }).await?;
        erased.done().await?;
        Ok(count)
    }

    pub async fn list(&self) -> Result<Vec<ListedToken>> {
        self.0.ask(Message::List).await
    }
}
