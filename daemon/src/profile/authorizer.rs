//! A profile's part in one request: its rules, and its credentials, which are renewed when a server turns them down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode, header};
use secrecy::ExposeSecret;

use super::digest::{self, Challenge};
use super::form_login::{FormSubmitter, LoginId};
use super::secrets::FixedSecrets;
use super::{Profile, Profiles, aws, tools};
use crate::error::{Because, Kind, Result};
use crate::fetch::{Authorizer, Credentials, Purpose, Request, Response, Sender, redirect_location};
use crate::oauth::BearerChallenge;
use crate::store::Token;

/// The hops and pages of one call share their credentials for this long. A token that is handed out
/// lasts at least as long again.
const SHARED_FOR: Duration = Duration::from_secs(15);

pub struct ProfileAuthorizer {
    profiles: Arc<Profiles>,
    profile: Arc<Profile>,
    sender: Sender,
    submitter: Box<dyn FormSubmitter>,
    held: Option<Held>,
    challenge: Option<Challenge>,
    began: Instant,
}

/// What every hop's credentials are made from.
struct Held {
    fixed: Arc<FixedSecrets>,
    token: Option<Arc<Token>>,
    form_login: Option<LoginId>,
    since: Instant,
}

impl ProfileAuthorizer {
    pub fn new(
        profiles: Arc<Profiles>,
        profile: Arc<Profile>,
        sender: Sender,
        submitter: impl FormSubmitter + 'static,
    ) -> Self {
        Self {
            profiles,
            profile,
            sender,
            submitter: Box::new(submitter),
            held: None,
            challenge: None,
            began: Instant::now(),
        }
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
        match &request.rules {
            Some(own) if own.covers_whole_origin => rules.for_whole_origin().check_covers(&request.url)?,
            _ => rules.check_covers(&request.url)?,
        }
        if request.purpose != Purpose::Callers {
            return Ok(());
        }
        rules.check_methods(request)?;
        match &self.profile.config.tools {
            Some(allowed) => tools::check(request, allowed, self.profile.name()),
            None => Ok(()),
        }
    }

    /// Others than the `rejected` ones, if the profile can find any.
    async fn obtain(&self, request: &Request, rejected: Option<&Held>) -> Result<Held> {
        let Self { profile, sender, submitter, .. } = self;
        let fixed = profile.fixed_secrets(sender.settings(), rejected.map(|held| &held.fixed)).await?;
        let rejected_token = rejected.and_then(|held| held.token.clone());
        let token = match self.may_discover_login(request) {
            true => Box::pin(profile.mcp_token(sender, &fixed, rejected_token)).await?,
            false => profile.token(sender, &fixed, rejected_token).await?,
        };
        let mut form_login = None;
        if profile.form_login.is_some() && request.purpose != Purpose::Login {
            let rejected = rejected.and_then(|held| held.form_login.as_ref());
            form_login = Box::pin(profile.form_login_id(sender.tokens(), &fixed, &**submitter, rejected)).await?;
        }
        Ok(Held { fixed, token, form_login, since: Instant::now() })
    }

    async fn credentials_for(&mut self, request: &Request, held: &Held) -> Result<Credentials> {
        let profile = &self.profile;
        let mut credentials = held.fixed.credentials.clone();
        if let Some(token) = &held.token {
            check_is_bearer(token)?;
            let bearer = profile.header_value("oauth2", &format!("Bearer {}", token.access_token.expose_secret()))?;
            credentials.headers.insert(header::AUTHORIZATION, bearer);
        }
        if let Some((login, id)) = profile.form_login.as_ref().zip(held.form_login.as_ref()) {
            credentials.cookies = login.cookies_for(id, &request.url);
        }
        if let Some((challenge, (user, password))) = self.challenge.as_mut().zip(held.fixed.digest_account.as_ref()) {
            let answer = challenge.answer(request, &credentials, user, password)?;
            profile.known_secrets.add_passing(profile.name(), digest::hash_in(&answer));
            credentials.headers.insert(header::AUTHORIZATION, profile.header_value("digest_auth", &answer)?);
        }
        if let Some((config, keys)) = profile.config.aws.as_ref().zip(held.fixed.aws.as_ref()) {
            Box::pin(aws::add_signature(&mut credentials, request, config, keys)).await?;
        }
        credentials.csrf = if request.is_write() { profile.config.csrf.clone() } else { None };
        Ok(credentials)
    }

    /// Says whether there are now other credentials than those that were held.
    async fn renew(&mut self, request: &Request) -> Result<bool> {
        let Some(rejected) = self.held.take() else { return Ok(false) };
        let fresh = self.obtain(request, Some(&rejected)).await?;
        Ok(self.held.insert(fresh).differs_from(&rejected))
    }

    fn may_discover_login(&self, request: &Request) -> bool {
        self.profile.mcp_login.is_some() && !request.headers.contains_key(header::AUTHORIZATION)
    }

    /// For a 401 or 403 from an MCP server that may name its own authorization server.
    async fn review_for_mcp(&mut self, request: &Request, response: &Response, may_resend: bool) -> Result<bool> {
        let is_forbidden = response.status == StatusCode::FORBIDDEN;
        let challenge = match BearerChallenge::in_headers(&response.headers) {
            Some(challenge) if !is_forbidden || challenge.wants_more_scope => challenge,
            // A profile's own key may be what was refused.
            None if !is_forbidden && !self.profile.has_fixed_credentials() => BearerChallenge::default(),
            _ => return Ok(!is_forbidden && may_resend && self.renew(request).await?),
        };
        let has_token = |this: &Self| this.held.as_ref().is_some_and(|held| held.token.is_some());
        if !is_forbidden && may_resend && self.renew(request).await? && has_token(self) {
            return Ok(true);
        }
        let could_help = self.profile.note_challenge(challenge, is_forbidden);
        match (could_help, self.profile.logs_in_by_itself()) {
            (true, false) if request.purpose == Purpose::Callers => Err(self.profile.needs_person()),
            (true, true) if may_resend => {
                self.profile.log_in_once(&self.sender, self.began, |_| ()).await?;
                self.held = None;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Keeps the response's cookies for the profile, and out of the caller's sight and session.
    /// Says whether the site has sent the request to its login page.
    async fn review_for_login(&self, request: &Request, response: &mut Response, id: &LoginId) -> Result<bool> {
        let Some((login, config)) = self.profile.form_login.as_ref().zip(self.profile.config.login.as_ref()) else {
            return Ok(false);
        };
        let set_cookies: Vec<HeaderValue> = response.headers.get_all(header::SET_COOKIE).iter().cloned().collect();
        response.headers.remove(header::SET_COOKIE);
        self.profile.keep_cookies(self.sender.tokens(), id, &request.url, &set_cookies).await?;
        let page = self.profile.rules(self.sender.settings()).await?.url(&config.url)?;
        let is_page = |url: &url::Url| {
            url.origin() == page.origin() && url.path().trim_end_matches('/') == page.path().trim_end_matches('/')
        };
        // Some sites serve every page from one path.
        let has_its_query = |url: &url::Url| page.query_pairs().all(|pair| url.query_pairs().any(|it| it == pair));
        let leads_to_page = redirect_location(request, response).is_some_and(|next| match is_page(&request.url) {
            true => is_page(&next) && has_its_query(&next) && !has_its_query(&request.url),
            false => is_page(&next),
        });
        if response.status.is_success() {
            login.note_accepted(id);
        }
        Ok(leads_to_page)
    }

    /// Always true or an error: a login page must not pass for the page that was asked for.
    async fn log_in_again(&mut self, request: &Request, may_resend: bool) -> Result<bool> {
        let name = self.profile.name().to_owned();
        let renewed = if may_resend { self.renew(request).await } else { Ok(false) };
        if request.is_write() {
            let mend = match renewed {
                Ok(true) => format!("Profile `{name}` has logged in again: check, and then send it again"),
                _ => format!("Profile `{name}` did not log in again; a read will say why"),
            };
            let problem = format!(
                "the site answered the {} by sending it to its login page, so it most likely did nothing, and it was not repeated",
                request.method
            );
            return Err(Kind::OutcomeUnknown.because(problem).add_sentence(mend));
        }
        renewed?.then_some(true).ok_or_else(|| {
            Kind::LoginRequired.because(format!(
                "profile `{name}` has just logged in, and the site still sends this request to its login page; \
                 the account may lack the right to it, or need a second step"
            ))
        })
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
                // Another agent may have logged in by the form since.
                Some(held) if held.since.elapsed() < SHARED_FOR && held.form_login.is_none() => held,
                _ => self.obtain(request, None).await?,
            };
            let credentials = self.credentials_for(request, &held).await;
            self.held = Some(held);
            credentials
        })
    }

    fn review<'a>(
        &'a mut self,
        request: &'a Request,
        response: &'a mut Response,
        may_resend: bool,
    ) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            if let Some(id) = self.held.as_ref().and_then(|held| held.form_login.clone())
                && Box::pin(self.review_for_login(request, response, &id)).await?
            {
                return Box::pin(self.log_in_again(request, may_resend)).await;
            }
            if matches!(response.status.as_u16(), 401 | 403) && self.may_discover_login(request) {
                return Box::pin(self.review_for_mcp(request, response, may_resend)).await;
            }
            if response.status != StatusCode::UNAUTHORIZED || !may_resend {
                return Ok(false);
            }
            if self.profile.config.digest_auth.is_some() {
                self.challenge = Challenge::in_headers(&response.headers);
                return Ok(self.challenge.is_some());
            }
            Box::pin(self.renew(request)).await
        })
    }
}

impl Held {
    fn differs_from(&self, other: &Self) -> bool {
        let bearer = |held: &Self| held.token.as_ref().map(|token| token.access_token.expose_secret().to_owned());
        self.fixed.credentials != other.fixed.credentials
            || self.fixed.aws != other.fixed.aws
            || self.form_login != other.form_login
            || bearer(self) != bearer(other)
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
