//! A request with its profile's credentials, repeated once with fresh ones after a 401.

use std::sync::Arc;

use http::{StatusCode, header};
use secrecy::ExposeSecret;

use super::secrets::Loaded;
use super::{Profile, tools};
use crate::error::{Kind, Result};
use crate::fetch::{Credentials, Fetch, Response};
use crate::redact::Redactor;
use crate::store::Token;

pub struct Exchange {
    pub fetch: Fetch,
    /// Knows every secret that has been sent.
    pub redactor: Redactor,
    profile: Option<Arc<Profile>>,
    used: Option<(Arc<Loaded>, Option<Arc<Token>>)>,
}

impl Exchange {
    pub fn new(fetch: Fetch, profile: Option<Arc<Profile>>, redactor: Redactor) -> Self {
        Self { fetch, redactor, profile, used: None }
    }

    pub async fn send(&mut self) -> Result<Response> {
        let Some(profile) = self.profile.clone() else { return self.fetch.send().await };
        if self.used.is_none() {
            // A refused request must not run a command or start a login.
            let Fetch { request, context, .. } = &self.fetch;
            context.settings.guard.admit(&request.url, true)?;
            profile.reach.check_method(&request.method)?;
            if let Some(allowed) = &profile.config.tools {
                tools::check(request, allowed, profile.name())?;
            }
            self.fetch.request.credentials = Some(self.authorize(&profile).await?);
        }
        let response = self.fetch.send().await?;
        let Some(sent) = self.fetch.request.credentials.clone().filter(|_| response.status == StatusCode::UNAUTHORIZED)
        else {
            return Ok(response);
        };
        let fresh = self.authorize(&profile).await?;
        if fresh.is_same_as(&sent) {
            return Ok(response);
        }
        drop(response);
        self.fetch.request.credentials = Some(fresh);
        self.fetch.send().await
    }

    /// Credentials other than those last used, if the profile can find any.
    async fn authorize(&mut self, profile: &Arc<Profile>) -> Result<Credentials> {
        let (rejected, rejected_token) = self.used.take().unzip();
        let loaded = profile.fixed_secrets(rejected.as_ref()).await?;
        let token = profile.token(&self.fetch.context, &loaded, rejected_token.flatten()).await?;
        let mut credentials = loaded.credentials.clone();
        if let Some(token) = &token {
            // Providers call bearer tokens all sorts of things, but these two truly need a signature.
            if ["mac", "dpop"].iter().any(|signed| token.token_type.eq_ignore_ascii_case(signed)) {
                return Err(Kind::Oauth
                    .because("the provider issued a MAC or DPoP token; set the client up there for bearer tokens"));
            }
            let bearer = profile.header_value("oauth2", &format!("Bearer {}", token.access_token.expose_secret()))?;
            credentials.headers.insert(header::AUTHORIZATION, bearer);
        }
        self.redactor.add(profile.remember(&loaded.hidden, token.as_deref()));
        self.used = Some((loaded, token));
        Ok(credentials)
    }
}
