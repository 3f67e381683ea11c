//! A profile's part in one request: its rules, and its credentials, which are renewed after a 401.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use http::header;
use secrecy::ExposeSecret;

use super::secrets::FixedSecrets;
use super::{Profile, Profiles, tools};
use crate::error::{Because, Kind, Result};
use crate::fetch::{Authorizer, Credentials, Request, Sender};
use crate::store::Token;

/// The hops and pages of one call share their credentials for this long. A token that is handed out
/// lasts at least as long again.
const SHARED_FOR: Duration = Duration::from_secs(15);

pub struct ProfileAuthorizer {
    profiles: Arc<Profiles>,
    profile: Arc<Profile>,
    sender: Sender,
    held: Option<Held>,
}

struct Held {
    credentials: Credentials,
    fixed: Arc<FixedSecrets>,
    token: Option<Arc<Token>>,
    since: Instant,
}

impl ProfileAuthorizer {
    pub fn new(profiles: Arc<Profiles>, profile: Arc<Profile>, sender: Sender) -> Self {
        Self { profiles, profile, sender, held: None }
    }

    /// A retry may come much later, when the user has changed the profile or removed it.
    async fn follow_config(&mut self) -> Result<()> {
        let current = self.profiles.get_afresh(self.profile.name()).await?;
        if !Arc::ptr_eq(&current, &self.profile) {
            self.profile = current;
            self.held = None;
        }
        Ok(())
    }

    /// A refused request must not run a command or start a login, so this comes first.
    async fn check_rules(&self, request: &Request) -> Result<()> {
        self.sender.settings().guard.admit(&request.url, true)?;
        let rules = self.profile.rules(self.sender.settings()).await?;
        rules.check_covers(&request.url)?;
        rules.check_methods(request)?;
        match &self.profile.config.tools {
            Some(allowed) => tools::check(request, allowed, self.profile.name()),
            None => Ok(()),
        }
    }

    /// Credentials other than the `rejected` ones, if the profile can find any.
    async fn obtain(&self, rejected: Option<&Held>) -> Result<Held> {
        let profile = &self.profile;
        let fixed = profile.fixed_secrets(self.sender.settings(), rejected.map(|held| &held.fixed)).await?;
        let token = profile.token(&self.sender, &fixed, rejected.and_then(|held| held.token.clone())).await?;
        let mut credentials = fixed.credentials.clone();
        if let Some(token) = &token {
            check_is_bearer(token)?;
            let bearer = profile.header_value("oauth2", &format!("Bearer {}", token.access_token.expose_secret()))?;
            credentials.headers.insert(header::AUTHORIZATION, bearer);
        }
        Ok(Held { credentials, fixed, token, since: Instant::now() })
    }
}

impl Authorizer for ProfileAuthorizer {
    fn authorize<'a>(&'a mut self, request: &'a Request) -> BoxFuture<'a, Result<Credentials>> {
        Box::pin(async move {
            if self.held.is_some() {
                self.follow_config().await?;
            }
            self.check_rules(request).await?;
            let held = match self.held.take() {
                Some(held) if held.since.elapsed() < SHARED_FOR => held,
                _ => self.obtain(None).await?,
            };
            Ok(self.held.insert(held).credentials.clone())
        })
    }

    fn renew(&mut self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            let Some(rejected) = self.held.take() else { return Ok(false) };
            let fresh = self.obtain(Some(&rejected)).await?;
            Ok(self.held.insert(fresh).credentials != rejected.credentials)
        })
    }
}

/// Providers call bearer tokens all sorts of things, but these two truly need a signature.
fn check_is_bearer(token: &Token) -> Result<()> {
    if ["mac", "dpop"].iter().any(|signed| token.token_type.eq_ignore_ascii_case(signed)) {
        let problem = "the provider issued a MAC or DPoP token; set the client up there for bearer tokens";
        return Err(Kind::Oauth.because(problem));
    }
    Ok(())
}
