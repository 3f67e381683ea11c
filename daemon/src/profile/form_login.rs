//! A profile's login by a site's own form: one jar of cookies for all agents, which none of them sees.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use http::HeaderValue;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;

use super::secrets::FixedSecrets;
use super::{LoginState, Profile};
use crate::actors::{Jar, Tokens};
use crate::clock::{self, Millis};
use crate::config::FormLoginConfig;
use crate::error::{Because, Error, Kind, Result};
use crate::store::{Cookie, Token};
use crate::{ids, json};

/// It is stored as the profile's token, under this type.
const TOKEN_TYPE: &str = "cookies";
/// Cookies that the site has never accepted are not replaced sooner than this, so that it is not hammered.
const TRIED_FOR: Duration = Duration::from_secs(60);

/// Fills a login form in and sends it, which takes a whole call's means.
pub trait FormSubmitter: Send + Sync {
    fn submit<'a>(&'a self, order: LoginOrder<'a>) -> BoxFuture<'a, Result<Submitted>>;
}

pub struct LoginOrder<'a> {
    pub profile: &'a str,
    pub config: &'a FormLoginConfig,
    pub values: &'a [(String, SecretString)],
}

pub enum Submitted {
    Accepted(Jar),
    Refused,
}

pub(super) struct FormLogin {
    /// Of all that makes its cookies this profile's. A new password costs no login.
    key: String,
    /// Held while the site is asked or the disk is written, so that agents share one login.
    turn: tokio::sync::Mutex<()>,
    state: Mutex<Option<State>>,
}

enum State {
    Out,
    In(SignedIn),
    /// With the mark of what was refused.
    Refused(String),
}

struct SignedIn {
    jar: Jar,
    id: LoginId,
    /// `None` once the site has accepted these cookies.
    untried_since: Option<Instant>,
}

/// Tells one login's cookies from the next one's.
#[derive(Clone, PartialEq)]
pub(super) struct LoginId(String);

/// A stored format.
#[derive(Default, Serialize, Deserialize)]
struct Stored {
    key: String,
    cookies: Vec<Cookie>,
    refused: Option<String>,
}

impl FormLogin {
    pub fn new(name: &str, config: &FormLoginConfig, earlier: Option<&Arc<Self>>) -> Arc<Self> {
        // Another user's name must not go on with this user's cookies.
        let fields = config.form.iter().map(|(field, value)| (field, value.identity(is_password(field))));
        let key = ids::fingerprint([json::text(&(name, &config.url, fields.collect::<Vec<_>>()))]);
        match earlier {
            Some(earlier) if earlier.key == key => Arc::clone(earlier),
            _ => Arc::new(Self { key, turn: Default::default(), state: Mutex::default() }),
        }
    }

    async fn restore(&self, profile: &str, tokens: &Tokens) -> Result<()> {
        if self.state.lock().is_some() {
            return Ok(());
        }
        let token = tokens.of_profile(profile.to_owned()).await?;
        let restored = match token.and_then(|token| Stored::of(&token)).filter(|stored| stored.key == self.key) {
            Some(Stored { refused: Some(mark), .. }) => State::Refused(mark),
            Some(Stored { cookies, .. }) => State::signed_in(Jar::restore(cookies), None),
            None => State::Out,
        };
        self.state.lock().get_or_insert(restored);
        Ok(())
    }

    fn with_login<T>(&self, id: &LoginId, change: impl FnOnce(&mut SignedIn) -> T) -> Option<T> {
        match &mut *self.state.lock() {
            Some(State::In(login)) if login.id == *id => Some(change(login)),
            _ => None,
        }
    }

    pub fn cookies_for(&self, id: &LoginId, url: &Url) -> Option<HeaderValue> {
        self.with_login(id, |login| login.jar.header_for(url, clock::now()))?
    }

    pub fn note_accepted(&self, id: &LoginId) {
        self.with_login(id, |login| login.untried_since = None);
    }

    pub fn forget(&self) {
        *self.state.lock() = Some(State::Out);
    }

    pub async fn state(&self, profile: &str, tokens: &Tokens) -> Result<LoginState> {
        self.restore(profile, tokens).await?;
        Ok(match &*self.state.lock() {
            Some(State::In(_)) => LoginState::LoggedIn,
            Some(State::Refused(_)) => LoginState::LoggedOut,
            _ => LoginState::NotNeeded,
        })
    }

    /// The login to use as things stand, or `None` if the site must be asked.
    fn current(&self, rejected: Option<&LoginId>, mark: &str, profile: &str) -> Result<Option<LoginId>> {
        let is_too_new = |login: &SignedIn| login.untried_since.is_some_and(|since| since.elapsed() < TRIED_FOR);
        match &*self.state.lock() {
            Some(State::In(login)) if rejected != Some(&login.id) || is_too_new(login) => Ok(Some(login.id.clone())),
            Some(State::Refused(refused)) if refused == mark => Err(refusal(profile)),
            _ => Ok(None),
        }
    }
}

impl State {
    fn signed_in(jar: Jar, untried_since: Option<Instant>) -> Self {
        Self::In(SignedIn { jar, id: LoginId(ids::random::<8>("")), untried_since })
    }
}

impl Profile {
    /// The login whose cookies to send, which is another than the `rejected` one if that can be had.
    pub(super) async fn form_login_id(
        &self,
        tokens: &Tokens,
        fixed: &FixedSecrets,
        submitter: &dyn FormSubmitter,
        rejected: Option<&LoginId>,
    ) -> Result<Option<LoginId>> {
        let Some((login, config)) = self.form_login.as_ref().zip(self.config.login.as_ref()) else { return Ok(None) };
        login.restore(&self.name, tokens).await?;
        let mark = self.mark_of(fixed);
        if let Some(id) = login.current(rejected, &mark, &self.name)? {
            return Ok(Some(id));
        }
        let _turn = login.turn.lock().await;
        if let Some(id) = login.current(rejected, &mark, &self.name)? {
            return Ok(Some(id));
        }
        let state = match submitter.submit(LoginOrder { profile: &self.name, config, values: &fixed.form }).await? {
            Submitted::Accepted(jar) => State::signed_in(jar, Some(Instant::now())),
            Submitted::Refused => State::Refused(mark.clone()),
        };
        *login.state.lock() = Some(state);
        self.save_form_login(login, tokens).await?;
        login.current(None, &mark, &self.name)
    }

    /// Takes the cookies that a response set, unless it answered an earlier login's.
    pub(super) async fn keep_cookies(
        &self,
        tokens: &Tokens,
        id: &LoginId,
        url: &Url,
        set_cookies: &[HeaderValue],
    ) -> Result<()> {
        let Some(login) = self.form_login.as_ref().filter(|_| !set_cookies.is_empty()) else { return Ok(()) };
        let _turn = login.turn.lock().await;
        let receive = |signed_in: &mut SignedIn| {
            let before = values_of(&signed_in.jar.cookies());
            set_cookies.iter().for_each(|header| drop(signed_in.jar.receive(url, header.as_bytes(), clock::now())));
            values_of(&signed_in.jar.cookies()) != before
        };
        match login.with_login(id, receive) {
            Some(true) => self.save_form_login(login, tokens).await,
            _ => Ok(()),
        }
    }

    async fn save_form_login(&self, login: &FormLogin, tokens: &Tokens) -> Result<()> {
        let mut stored = Stored { key: login.key.clone(), ..Stored::default() };
        match &*login.state.lock() {
            Some(State::In(signed_in)) => stored.cookies = signed_in.jar.cookies(),
            Some(State::Refused(mark)) => stored.refused = Some(mark.clone()),
            _ => return Ok(()),
        }
        let token = Token {
            access_token: json::text(&stored).into(),
            token_type: TOKEN_TYPE.into(),
            scope: None,
            refresh_token: None,
            expires_at: Millis::MAX,
            issued_by: None,
        };
        self.learn_token(&token);
        tokens.log_in(login.key.clone(), self.name.clone(), Arc::new(token)).await
    }

    /// Changes with the profile and its secrets. It is stored, so it is too short to check a guess against.
    fn mark_of(&self, fixed: &FixedSecrets) -> String {
        let profile = format!("{:?}", self.config);
        let values = fixed.form.iter().map(|(_, value)| value.expose_secret());
        ids::fingerprint(values.chain([profile.as_str()]))[..5].to_owned()
    }

    /// Has whatever is secret in a stored token redacted from now on.
    pub(super) fn learn_token(&self, token: &Token) {
        let Some(stored) = Stored::of(token) else { return self.known_secrets.set_token(&self.name, token.secrets()) };
        let values: Vec<SecretString> = values_of(&stored.cookies).into_iter().map(Into::into).collect();
        self.known_secrets.set_token(&self.name, values.iter().collect());
    }
}

impl Stored {
    fn of(token: &Token) -> Option<Self> {
        (token.token_type == TOKEN_TYPE).then(|| serde_json::from_str(token.access_token.expose_secret()).ok())?
    }
}

/// Each as it is sent and, where that differs, as the site reads it.
fn values_of(cookies: &[Cookie]) -> Vec<String> {
    let sent = cookies.iter().map(|cookie| String::from_utf8_lossy(&cookie.value).trim_matches('"').to_owned());
    let with_decoded = |value: String| [percent_encoding::percent_decode_str(&value).decode_utf8_lossy().into(), value];
    let mut values: Vec<String> = sent.flat_map(with_decoded).collect();
    values.sort();
    values.dedup();
    values
}

/// A field that names the account is left readable, since the site's pages show that name.
pub(super) fn is_password(field: &str) -> bool {
    let field = field.to_lowercase();
    let names_account = ["user", "name", "mail", "log", "account"].iter().any(|word| field.contains(word));
    !names_account
        || ["pass", "pwd", "pw]", "_pw", "pin]", "_pin"].iter().any(|word| field.contains(word))
        || crate::fetch::is_secret_name(&field)
}

fn refusal(profile: &str) -> Error {
    Kind::LoginRequired.because(format!(
        "the site refused the login of profile `{profile}`, which is not tried again until it changes; ask the user to \
         check its `login` in config.toml, or to run `http-mcp login {profile}`"
    ))
}
