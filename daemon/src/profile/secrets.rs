//! A profile's fixed secrets, and how long they are kept once read.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderValue, header};
use secrecy::SecretString;
use url::Url;

use super::Profile;
use super::aws::AwsKeys;
use super::secret_reader::{Reader, Reveal};
use crate::clock::{self, Millis};
use crate::config::{BaseUrl, Settings, Stamp};
use crate::error::{Because, Error, Kind, Result};
use crate::fetch::Credentials;
use crate::redact;

/// How long a command's output is reused, unless a server turns it down first.
const REUSED_FOR: Duration = Duration::from_secs(300);

pub struct FixedSecrets {
    pub credentials: Credentials,
    pub client_secret: Option<SecretString>,
    /// If it is a secret, and has been read.
    pub base_url: Option<Url>,
    pub digest_account: Option<(String, SecretString)>,
    pub aws: Option<AwsKeys>,
    /// The values for its login form.
    pub form: Vec<(String, SecretString)>,
}

impl FixedSecrets {
    /// When they must be read again.
    fn stale_at(&self) -> Millis {
        const MARGIN: Millis = 60_000;
        let expiry = self.aws.as_ref().and_then(|keys| keys.expiration.as_ref()?.parse::<jiff::Timestamp>().ok());
        clock::after(REUSED_FOR).min(expiry.map_or(Millis::MAX, |moment| moment.as_millisecond() - MARGIN))
    }
}

#[derive(Default)]
pub(super) struct Cache {
    fixed: Option<Fixed>,
    /// Answers those who were waiting while it came about, so that a locked vault asks once.
    failure: Option<(Instant, Error)>,
}

struct Fixed {
    loaded: Arc<FixedSecrets>,
    files: Vec<(PathBuf, Stamp)>,
    expires_at: Millis,
}

impl Profile {
    /// Reads the secrets, unless those at hand are current and are not the `rejected` ones.
    pub(super) async fn fixed_secrets(
        &self,
        settings: &Settings,
        rejected: Option<&Arc<FixedSecrets>>,
    ) -> Result<Arc<FixedSecrets>> {
        let asked_at = Instant::now();
        let mut cache = self.fixed.lock().await;
        let is_usable = |fixed: &&Fixed| {
            clock::now() < fixed.expires_at
                && fixed.files.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
                && rejected.is_none_or(|rejected| !Arc::ptr_eq(rejected, &fixed.loaded))
        };
        match (cache.fixed.as_ref().filter(is_usable), &cache.failure) {
            (Some(fixed), _) => return Ok(Arc::clone(&fixed.loaded)),
            (None, Some((failed_at, error))) if *failed_at > asked_at => return Err(error.clone()),
            _ => {}
        }
        let mut reader = Reader::new(self, Reveal::All(settings));
        let loaded = Box::pin(reader.read_all())
            .await
            .inspect_err(|error| cache.failure = Some((Instant::now(), error.clone())))?;
        cache.failure = None;
        self.known_secrets.set_fixed(self.name(), &reader.hidden);
        let fixed = Fixed { expires_at: loaded.stale_at(), loaded: Arc::new(loaded), files: reader.files };
        Ok(Arc::clone(&cache.fixed.insert(fixed).loaded))
    }

    /// Unless this daemon has tried before.
    pub(super) async fn read_secrets_once(&self, settings: &Settings) {
        let is_new = matches!(*self.fixed.lock().await, Cache { fixed: None, failure: None });
        if is_new {
            let _ = self.fixed_secrets(settings, None).await;
        }
    }

    /// Unless it would take a command to find out.
    pub(super) async fn base_url_at_hand(&self) -> Option<Url> {
        let read_before = || self.fixed.try_lock().ok()?.fixed.as_ref()?.loaded.base_url.clone();
        match &self.config.base_url {
            BaseUrl::Written(url) => Some(url.clone()),
            BaseUrl::Secret(_) if let Some(url) = read_before() => Some(url),
            BaseUrl::Secret(_) => Reader::new(self, Reveal::TextAndFiles).read_base_url().await.ok()?,
        }
    }

    /// Learns the secrets that can be read with no command run, and gives the files that hold any.
    pub(super) async fn learn_secrets_at_hand(&self) -> Vec<(PathBuf, Stamp)> {
        let mut reader = Reader::new(self, Reveal::TextAndFiles);
        let _ = reader.read_all().await;
        self.known_secrets.add_fixed(self.name(), &reader.hidden);
        reader.files
    }

    /// As far as that is known with no command run.
    pub(super) async fn problem(&self) -> Option<String> {
        let mut reader = Reader::new(self, Reveal::TextAndFiles);
        if let Err(error) = reader.read_all().await {
            return Some(error.message);
        }
        let files =
            reader.files.iter().map(|(path, _)| path).chain(&self.tls.ca).chain(self.tls.identity.iter().flatten());
        if let Some(missing) = files.into_iter().find(|path| !path.exists()) {
            return Some(format!(
                "{} does not exist; make that file, or mend its path in config.toml",
                missing.display()
            ));
        }
        let cache = self.fixed.try_lock().ok()?;
        let (_, failure) = cache.failure.as_ref()?;
        reader.has_skipped.then(|| failure.message.clone())
    }

    /// The credentials with a mark in place of each secret, none of which is read.
    pub async fn placeholders(&self) -> Result<Credentials> {
        let mut credentials = Reader::new(self, Reveal::Nothing).read_all().await?.credentials;
        let config = &self.config;
        let made_later = [
            (config.oauth2.is_some(), header::AUTHORIZATION, "Bearer "),
            (config.digest_auth.is_some(), header::AUTHORIZATION, "Digest "),
            (config.aws.is_some(), header::AUTHORIZATION, "AWS4-HMAC-SHA256 "),
            (config.login.is_some(), header::COOKIE, ""),
        ];
        for (_, name, scheme) in made_later.into_iter().filter(|(is_used, ..)| *is_used) {
            credentials.headers.insert(name, self.header_value("login", &format!("{scheme}{}", redact::MARK))?);
        }
        credentials.csrf = config.csrf.clone();
        Ok(credentials)
    }

    pub(super) fn header_value(&self, field: &str, text: &str) -> Result<HeaderValue> {
        let mut value =
            HeaderValue::from_bytes(text.as_bytes()).map_err(|_| self.broken(field, "it must be one line of text"))?;
        value.set_sensitive(true);
        Ok(value)
    }

    pub(super) fn broken(&self, field: &str, cause: impl std::fmt::Display) -> Error {
        Kind::Config.because(format!("cannot use `{field}` of profile `{}`: {cause}", self.name()))
    }
}
