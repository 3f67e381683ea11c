//! Getting a token by way of the token actor, so that callers share tokens and exchanges.

use std::sync::Arc;

use super::{Grant, OAuthClient};
use crate::actors::{Lease, RefreshToken, TokenAnswer, TokenRequest};
use crate::error::{Error, Kind, Result, internal};
use crate::fetch::Sender;
use crate::store::Token;

impl OAuthClient {
    /// The cached token for `grant`, or a new one.
    pub async fn token(&self, sender: &Sender, grant: Grant, use_cache: bool) -> Result<Arc<Token>> {
        self.endpoint.admit(sender.settings(), None)?;
        let mut request =
            TokenRequest { key: self.cache_key(&grant), bypass_cache: !use_cache, ..TokenRequest::default() };
        if let Grant::Refresh(secret) = &grant {
            let provider = self.endpoint.url.origin().ascii_serialization();
            request.refresh_token = Some(RefreshToken { provider, secret: secret.clone() });
        }
        let exchange = |lease: &Lease| {
            let grant = lease.refresh_token().map_or(grant, |newest| Grant::Refresh(newest.secret.clone()));
            let client = self.clone();
            let sender = sender.clone();
            async move { client.exchange(&sender, &grant).await }
        };
        let token = obtain(sender, request, exchange).await?;
        // Another caller, with a laxer guard, may have fetched it.
        self.endpoint.admit(sender.settings(), token.issued_by)?;
        Ok(token)
    }
}

/// Takes a token from the cache, shares somebody else's exchange, or runs `exchange`.
pub async fn obtain<F>(sender: &Sender, request: TokenRequest, exchange: impl FnOnce(&Lease) -> F) -> Result<Arc<Token>>
where
    F: Future<Output = Result<Token>> + Send + 'static,
{
    let lease = loop {
        match sender.tokens().request(request.clone()).await? {
            TokenAnswer::Cached(token) => return Ok(token),
            TokenAnswer::Lease(lease) => break lease,
            TokenAnswer::Wait(wait) => {
                if let Some(outcome) = wait.shared_outcome().await {
                    return outcome;
                }
            }
        }
    };
    let exchange = Box::pin(exchange(&lease));
    let tokens = sender.tokens().clone();
    run_to_the_end(sender, async move {
        let outcome = exchange.await.map(Arc::new);
        if let Ok(token) = &outcome {
            // If the disk fails, the store logs it; the caller's copy is then the safest one.
            let _ = tokens.fill(&lease, Arc::clone(token)).await;
        }
        if !outcome.as_ref().is_err_and(comes_of_own_settings) {
            lease.share(outcome.clone());
        }
        outcome
    })
    .await
}

/// Such a failure says nothing about how the next waiter would fare.
fn comes_of_own_settings(error: &Error) -> bool {
    matches!(error.kind, Kind::Blocked | Kind::Tls | Kind::Config)
}

/// Runs an exchange even if its caller leaves: the provider may already have spent the code or
/// rotated the token.
pub async fn run_to_the_end<T: Send + 'static>(
    sender: &Sender,
    exchange: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let finished = sender.network().detach(exchange).await;
    finished.map_err(|_| internal("the token exchange failed; see the daemon's log"))?
}
