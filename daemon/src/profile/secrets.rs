//! Reading a profile's fixed secrets from their text, files and commands.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::*;
use http::{HeaderName, HeaderValue, header};
use http_mcp_proto::{Home, launch};
use secrecy::{ExposeSecret, SecretString};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use url::Url;

use super::aws::AwsKeys;
use super::{Profile, base_url, form_login};
use crate::clock::{self, Millis};
use crate::config::{AwsKeySource, BaseUrl, SecretSource, Settings, Stamp, read_text, resolve_path};
use crate::error::{Because, Error, Kind, Result};
use crate::fetch::{Credentials, is_secret_name};
use crate::{offload, redact};

/// How long a command's output is reused, unless a server turns it down first.
const REUSED_FOR: Duration = Duration::from_secs(300);
/// Long enough for a person to unlock a password manager, and short of where hosts cut a call off.
const COMMAND_PATIENCE: Duration = Duration::from_secs(50);
const LONGEST_SECRET: u64 = 64 << 10;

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

/// Which secrets are read. A mark stands in for the rest.
#[derive(Clone, Copy)]
enum Reveal<'a> {
    Nothing,
    TextAndFiles,
    /// Commands run in the desktop session of the caller whose settings these are.
    All(&'a Settings),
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
        Ok(credentials)
    }

    pub(super) fn header_value(&self, field: &str, text: &str) -> Result<HeaderValue> {
        let mut value =
            HeaderValue::from_bytes(text.as_bytes()).map_err(|_| self.broken(field, "it must be one line of text"))?;
        value.set_sensitive(true);
        Ok(value)
    }

    fn broken(&self, field: &str, cause: impl std::fmt::Display) -> Error {
        Kind::Config.because(format!("cannot use `{field}` of profile `{}`: {cause}", self.name()))
    }
}

struct Reader<'a> {
    profile: &'a Profile,
    reveal: Reveal<'a>,
    files: Vec<(PathBuf, Stamp)>,
    /// What must never be shown.
    hidden: Vec<SecretString>,
    has_skipped: bool,
}

impl<'a> Reader<'a> {
    fn new(profile: &'a Profile, reveal: Reveal<'a>) -> Self {
        Self { profile, reveal, files: Vec::new(), hidden: Vec::new(), has_skipped: false }
    }

    async fn read_all(&mut self) -> Result<FixedSecrets> {
        let config = &self.profile.config;
        let base_url = self.read_base_url().await?;
        let mut headers: Vec<(HeaderName, String)> = Vec::new();
        for (name, source) in &config.headers {
            headers.push((name.clone(), self.read(name.as_str(), source, is_secret_name(name.as_str())).await?));
        }
        if let Some(basic) = &config.basic_auth {
            let password = self.read("basic_auth", &basic.password, true).await?;
            let mut pair = password;
            if pair != redact::MARK {
                pair = BASE64_STANDARD.encode(format!("{}:{pair}", basic.user));
                self.hidden.push(pair.as_str().into());
            }

            headers.push((header::AUTHORIZATION, format!("Basic {pair}")));
        }
        if let Some(source) = &config.bearer {
            headers.push((header::AUTHORIZATION, format!("Bearer {}", self.read("bearer", source, true).await?)));
        }
        let mut credentials = Credentials::default();
        for (name, text) in headers {
            let value = self.profile.header_value(name.as_str(), &text)?;
            credentials.headers.insert(name, value);
        }
        for (name, source) in &config.query {
            credentials.query.push((name.clone(), self.read(name, source, is_secret_name(name)).await?.into()));
        }
        let client_secret = match config.oauth2.as_ref().and_then(|oauth| oauth.client_secret.as_ref()) {
            Some(source) => Some(self.read("client_secret", source, true).await?.into()),
            None => None,
        };
        let digest_account = match &config.digest_auth {
            Some(account) => {
                Some((account.user.clone(), self.read("digest_auth", &account.password, true).await?.into()))
            }
            None => None,
        };
        let aws = match &config.aws {
            Some(aws) => Some(self.read_aws_keys(&aws.keys).await?),
            None => None,
        };
        let mut form = Vec::new();
        for (field, source) in config.login.iter().flat_map(|login| &login.form) {
            form.push((field.clone(), self.read(field, source, form_login::is_password(field)).await?.into()));
        }
        Ok(FixedSecrets { credentials, client_secret, base_url, digest_account, aws, form })
    }

    async fn read_aws_keys(&mut self, source: &AwsKeySource) -> Result<AwsKeys> {
        let mut keys = AwsKeys::default();
        match source {
            AwsKeySource::Given { id, secret, session_token } => {
                keys.access_key_id = self.read("access_key_id", id, false).await?;
                keys.secret_access_key = self.read("secret_access_key", secret, true).await?;
                if let Some(token) = session_token {
                    keys.session_token = Some(self.read("session_token", token, true).await?);
                }
            }
            AwsKeySource::Process(command) if self.may_read(command) => {
                let printed = self.read("aws", command, true).await?;
                self.hidden.pop();
                let problem = "its command must print JSON with AccessKeyId and SecretAccessKey";
                keys = serde_json::from_str(&printed).map_err(|_| self.profile.broken("aws", problem))?;
                self.hidden
                    .extend(keys.session_token.iter().chain([&keys.secret_access_key]).map(|it| it.as_str().into()));
            }
            AwsKeySource::Process(_) => {}
        }
        Ok(keys)
    }

    async fn read_base_url(&mut self) -> Result<Option<Url>> {
        let source = match &self.profile.config.base_url {
            BaseUrl::Secret(source) => source,
            BaseUrl::Written(url) => {
                self.hidden.extend(base_url::tokens_in(url).map(Into::into));
                return Ok(None);
            }
        };
        let text = self.read("base_url", source, true).await?;
        if text == redact::MARK {
            return Ok(None);
        }
        let url = BaseUrl::parse(&text).map_err(|cause| self.profile.broken("base_url", cause))?;
        // Only its path is hidden, so that a result still shows which server answered.
        self.hidden.pop();
        self.hidden.extend(base_url::secret_parts(&url).map(Into::into));
        Ok(Some(url))
    }

    fn desktop(&self) -> &[(String, String)] {
        if let Reveal::All(settings) = self.reveal { &settings.desktop } else { &[] }
    }

    fn may_read(&self, source: &SecretSource) -> bool {
        match (self.reveal, source) {
            // Reading a named pipe is running whatever feeds it.
            (Reveal::TextAndFiles, SecretSource::File(path)) => resolve_path(path, &self.profile.folder).is_file(),
            (Reveal::TextAndFiles, SecretSource::Text(_)) | (Reveal::All(_), _) => true,
            _ => false,
        }
    }

    async fn read(&mut self, field: &str, source: &SecretSource, is_secret: bool) -> Result<String> {
        if let SecretSource::File(written) = source {
            let path = resolve_path(written, &self.profile.folder);
            self.files.push((path.clone(), Stamp::of(&path)));
        }
        let text = match source {
            SecretSource::Text(text) if !is_secret => return Ok(text.expose_secret().to_owned()),
            _ if !self.may_read(source) => {
                self.has_skipped = true;
                return Ok(redact::MARK.to_owned());
            }
            SecretSource::Text(text) => Ok(text.expose_secret().to_owned()),
            SecretSource::Command(command) => run(command, self.desktop()).await,
            SecretSource::File(written) => {
                let path = resolve_path(written, &self.profile.folder);
                offload::blocking(move || read_text(&path).map_err(|error| format!("{}: {error}", path.display())))
                    .await
            }
        };
        let mut text = text.map_err(|cause| self.profile.broken(field, cause))?;
        if !matches!(source, SecretSource::Text(_)) {
            text = Some(text.trim().to_owned())
                .filter(|text| !text.is_empty())
                .ok_or_else(|| self.profile.broken(field, "it is empty"))?;
        }
        // A server may echo just the token of "Token abc", or one value of "a=1; b=2".
        let separator = if field == "cookie" { '=' } else { ' ' };
        let values = text.split(';').filter_map(|part| Some(part.split_once(separator)?.1.trim()));
        self.hidden
            .extend(values.filter(|_| field == "cookie" || field.contains("auth")).chain([&*text]).map(Into::into));
        Ok(text)
    }
}

/// Neither the command's arguments nor its output go into an error: either may hold the secret.
async fn run(command: &[String], desktop: &[(String, String)]) -> Result<String, String> {
    let (program, arguments) = command.split_first().ok_or("its command is empty")?;
    let output = async {
        let mut command = Command::new(Home::expand_tilde(program.into()));
        command.args(arguments).env_clear().envs(launch::session_environment()).current_dir(Home::user_folder()?);
        command.envs(desktop.iter().cloned());
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        let mut output = String::new();
        child.stdout.take().expect("stdout was piped").take(LONGEST_SECRET).read_to_string(&mut output).await?;
        std::io::Result::Ok((child.wait().await?, output))
    };
    match tokio::time::timeout(COMMAND_PATIENCE, output).await {
        Ok(Ok((status, output))) if status.success() => Ok(output),
        Ok(Ok((status, _))) => Err(format!("`{program}` failed ({status}); run it in a terminal to see why")),
        Ok(Err(error)) => Err(format!("`{program}` cannot be run: {error}; write its full path")),
        Err(_) => Err(format!("`{program}` did not finish within 50 s")),
    }
}
