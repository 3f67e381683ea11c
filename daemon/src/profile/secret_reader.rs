//! Reading a profile's secrets from their text, files and commands.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::*;
use http::{HeaderName, header};
use http_mcp_proto::{Home, launch};
use secrecy::{ExposeSecret, SecretString};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use url::Url;

use super::aws::AwsKeys;
use super::secrets::FixedSecrets;
use super::{Profile, base_url, form_login};
use crate::config::{AwsKeySource, BaseUrl, SecretSource, Settings, Stamp, read_text, resolve_path};
use crate::error::Result;
use crate::fetch::{Credentials, is_secret_name};
use crate::{offload, redact};

/// Long enough for a person to unlock a password manager, and short of where hosts cut a call off.
const COMMAND_PATIENCE: Duration = Duration::from_secs(50);
const LONGEST_SECRET: u64 = 64 << 10;

/// Which secrets are read. A mark stands in for the rest.
#[derive(Clone, Copy)]
pub(super) enum Reveal<'a> {
    Nothing,
    TextAndFiles,
    /// Commands run in the desktop session of the caller whose settings these are.
    All(&'a Settings),
}

pub(super) struct Reader<'a> {
    profile: &'a Profile,
    reveal: Reveal<'a>,
    pub files: Vec<(PathBuf, Stamp)>,
    /// What must never be shown.
    pub hidden: Vec<SecretString>,
    pub has_skipped: bool,
}

impl<'a> Reader<'a> {
    pub fn new(profile: &'a Profile, reveal: Reveal<'a>) -> Self {
        Self { profile, reveal, files: Vec::new(), hidden: Vec::new(), has_skipped: false }
    }

    pub async fn read_all(&mut self) -> Result<FixedSecrets> {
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

    pub async fn read_base_url(&mut self) -> Result<Option<Url>> {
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
