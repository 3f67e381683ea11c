//! `[profile.NAME]` as it is written.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{HeaderName, Method};
use secrecy::ExposeSecret;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::logins::{Account, AwsConfig, Csrf, FormLoginConfig, header_name};
use super::{OAuthConfig, Rule, Rules, SecretSource, resolve_path};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileConfig {
    pub base_url: BaseUrl,
    pub description: Option<String>,
    openapi: Option<String>,
    graphql: Option<Graphql>,
    pub bearer: Option<SecretSource>,
    pub basic_auth: Option<Account>,
    pub digest_auth: Option<Account>,
    pub aws: Option<AwsConfig>,
    pub login: Option<FormLoginConfig>,
    pub csrf: Option<Csrf>,
    #[serde(default, deserialize_with = "headers")]
    pub headers: Vec<(HeaderName, SecretSource)>,
    #[serde(default)]
    pub query: BTreeMap<String, SecretSource>,

    pub oauth2: Option<OAuthConfig>,
    #[serde(default, deserialize_with = "methods")]
    pub methods: Option<Vec<Method>>,
    #[serde(default)]
    confirm: Vec<Rule>,
    #[serde(default)]
    deny: Vec<Rule>,
    #[serde(skip)]
    rules: OnceLock<Arc<Rules>>,
    pub rate: Option<Rate>,
    pub ca_file: Option<PathBuf>,
    pub client_cert: Option<ClientCert>,
    #[serde(default)]
    pub mcp: bool,
    pub tools: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "write true, or the path of a schema file")]
enum Graphql {
    AsksServer(bool),
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub enum ApiDocument {
    OpenapiUrl(Url),
    OpenapiFile(PathBuf),
    GraphqlFile(PathBuf),
    /// `base_url` is asked for its GraphQL schema.
    Introspection,
}

impl ProfileConfig {
    pub fn api_document(&self, folder: &Path) -> Option<ApiDocument> {
        let web_url = |written: &str| Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Some(match (self.openapi.as_deref(), &self.graphql) {
            (Some(written), _) if let Some(url) = web_url(written) => ApiDocument::OpenapiUrl(url),
            (Some(written), _) => ApiDocument::OpenapiFile(resolve_path(written, folder)),
            (None, Some(Graphql::File(written))) => ApiDocument::GraphqlFile(resolve_path(written, folder)),
            (None, Some(Graphql::AsksServer(true))) => ApiDocument::Introspection,
            _ => return None,
        })
    }

    pub fn rules(&self) -> &Arc<Rules> {
        self.rules.get_or_init(|| Arc::new(Rules { confirm: self.confirm.clone(), deny: self.deny.clone() }))
    }

    pub fn is_mcp_server(&self) -> bool {
        self.mcp || self.tools.is_some()
    }

    /// Whether the way to log in is left for its MCP server to name.
    pub fn discovers_login(&self) -> bool {
        let has_other_way = self.bearer.is_some()
            || self.basic_auth.is_some()
            || self.digest_auth.is_some()
            || self.aws.is_some()
            || self.login.is_some()
            || self.headers.iter().any(|(name, _)| name == http::header::AUTHORIZATION);
        self.is_mcp_server() && self.oauth2.as_ref().map_or(!has_other_way, |oauth| !oauth.is_complete())
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        if let Some(oauth) = &self.oauth2
            && let Some(lack) = oauth.lack()
            && !(self.is_mcp_server() && oauth.suits_discovery())
        {
            return Err(lack);
        }
        let has_scheme = self.bearer.is_some() || self.basic_auth.is_some() || self.oauth2.is_some();
        let signers = usize::from(self.aws.is_some()) + usize::from(self.digest_auth.is_some());
        let clashes = [
            (self.rules().all().any(Rule::names_a_url), "its rules take paths below `base_url`, not whole URLs"),
            (
                signers + usize::from(has_scheme) > 1,
                "`aws` and `digest_auth` leave no room for another `Authorization`",
            ),
            (self.login.is_some() && self.oauth2.is_some(), "it can have `login` or `oauth2`, but not both"),
            (self.login.as_ref().is_some_and(|login| login.form.is_empty()), "the `form` of its `login` has no fields"),
            (self.openapi.is_some() && self.graphql.is_some(), "it can have `openapi` or `graphql`, but not both"),
        ];
        clashes.into_iter().find(|(clashes, _)| *clashes).map_or(Ok(()), |(_, problem)| Err(problem))
    }
}

/// An MCP server that has no profile goes by its URL, which may hold a secret.
pub fn is_url_in_place_of_name(name: &str) -> bool {
    name.contains("://")
}

pub fn check_base_url(text: &str) -> Result<(), &'static str> {
    BaseUrl::parse(text).map(drop)
}

#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = r#"write "both.pem", or { cert = "cert.pem", key = "key.pem" }"#)]
pub enum ClientCert {
    Together(PathBuf),
    Apart { cert: PathBuf, key: PathBuf },
}

impl ClientCert {
    /// The certificate's file and the key's.
    pub fn files(&self) -> [&PathBuf; 2] {
        match self {
            Self::Together(file) => [file, file],
            Self::Apart { cert, key } => [cert, key],
        }
    }
}

/// A limit such as `10/s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rate {
    pub count: NonZeroU32,
    pub period: Duration,
}

impl TryFrom<String> for Rate {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let parse = || {
            let (count, unit) = written.split_once('/')?;
            let seconds = match unit.trim().to_lowercase().as_str() {
                "s" | "sec" | "second" => 1,
                "m" | "min" | "minute" => 60,
                "h" | "hour" => 3600,
                _ => return None,
            };
            Some(Self { count: count.trim().parse().ok()?, period: Duration::from_secs(seconds) })
        };
        parse().ok_or(r#"write a rate as "10/s", "100/min" or "5000/h""#)
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "SecretSource")]
pub enum BaseUrl {
    Written(Url),
    Secret(SecretSource),
}

impl BaseUrl {
    pub fn parse(text: &str) -> Result<Url, &'static str> {
        match Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
            Some(url) if url.username().is_empty() && url.password().is_none() && url.query().is_none() => Ok(url),
            Some(_) => Err("base_url takes no user or query: move them to `basic_auth` or `query`"),
            None => Err("base_url must be a URL that starts with http:// or https://"),
        }
    }
}

impl TryFrom<SecretSource> for BaseUrl {
    type Error = &'static str;

    fn try_from(source: SecretSource) -> Result<Self, Self::Error> {
        match source {
            SecretSource::Text(text) => Self::parse(text.expose_secret()).map(Self::Written),
            other => Ok(Self::Secret(other)),
        }
    }
}

fn headers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(HeaderName, SecretSource)>, D::Error> {
    let header = |(name, value): (String, _)| Ok((header_name(&name)?, value));
    BTreeMap::deserialize(deserializer)?.into_iter().map(header).collect()
}

fn methods<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Method>>, D::Error> {
    let method = |name: String| name.trim().to_uppercase().parse().map_err(D::Error::custom);
    Vec::deserialize(deserializer)?.into_iter().map(method).collect::<Result<_, _>>().map(Some)
}
