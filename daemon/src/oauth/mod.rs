//! The OAuth2 flows. The oauth2 crate writes the requests, `fetch` sends them behind the guard,
//! and `reply` reads the answers, which real providers spell in ways that the crate rejects.

mod browser;
mod device;
mod discovery;
mod endpoint;
mod reply;
mod requests;

use std::sync::Arc;

pub use browser::log_in_by_browser;
pub use device::{DeviceCode, Pace, Poll};
pub use discovery::discover;
pub use endpoint::Endpoint;
pub use reply::refusal_code;
pub use requests::{Client, Grant};

use crate::actors::{Lease, RefreshToken, TokenAnswer, TokenRequest};
use crate::error::{Kind, Result};
use crate::fetch::Context;
use crate::store::Token;

impl Client {
    /// The cached token for `grant`, or a new one.
    pub async fn token(self: &Arc<Self>, context: &Context, grant: Grant, use_cache: bool) -> Result<Arc<Token>> {
        self.endpoint.admit(context, None)?;
        let refresh_token = match &grant {
            Grant::Refresh(secret) => Some(RefreshToken {
                provider: self.endpoint.url.origin().ascii_serialization(),
                secret: secret.clone(),
            }),
            _ => None,
        };
        let request = TokenRequest {
            key: self.cache_key(&grant),
            refresh_token,
            bypass_cache: !use_cache,
            ..TokenRequest::default()
        };
        let token = obtain(context, request, |lease| {
            let grant = lease.refresh_token().cloned().map_or(grant, |current| Grant::Refresh(current.secret));
            let (client, context) = (Arc::clone(self), context.clone());
            async move { client.exchange(&context, &grant).await }
        })
        .await?;
        // Another client, with a laxer guard, may have fetched it.
        self.endpoint.admit(context, token.issued_by)?;
        Ok(token)
    }
}

/// Takes a token from the cache, shares somebody else's exchange, or runs `exchange`.
pub async fn obtain<F>(
    context: &Context,
    request: TokenRequest,
    exchange: impl FnOnce(&Lease) -> F,
) -> Result<Arc<Token>>
where
    F: Future<Output = Result<Token>> + Send + 'static,
{
    let tokens = &context.network.actors.tokens;
    let lease = loop {
        match tokens.request(request.clone()).await? {
            TokenAnswer::Cached(token) => return Ok(token),
            TokenAnswer::Lease(lease) => break lease,
            TokenAnswer::Wait(wait) => {
                if let Some(outcome) = wait.shared_outcome().await {
                    return outcome;
                }
            }
        }
    };
    let (exchange, tokens) = (exchange(&lease), tokens.clone());
    to_the_end(context, async move {
        let outcome = exchange.await.map(Arc::new);
        if let Ok(token) = &outcome {
            // If the disk fails, the store logs it; the caller's copy is then the safest one.
            let _ = tokens.fill(&lease, Arc::clone(token)).await;
        }
        // A failure that came of this caller's own settings says nothing about the next waiter's.
        if !outcome.as_ref().is_err_and(|error| matches!(error.kind, Kind::Blocked | Kind::Tls | Kind::Config)) {
            lease.share(outcome.clone());
        }
        outcome
    })
    .await
}

/// Runs an exchange even if its caller leaves: the provider may already have spent the code or
/// rotated the token.
pub async fn to_the_end<T: Send + 'static>(
    context: &Context,
    exchange: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    context
        .network
        .exchanges
        .spawn(exchange)
        .await
        .map_err(|_| Kind::Internal.because("the token exchange failed; see the daemon's log"))?
}
