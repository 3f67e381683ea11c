//! A client's settings: its environment, else `[defaults]` in config.toml, else the default.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use http_mcp_proto::Version;
use http_mcp_proto::launch::DESKTOP_VARIABLES;
use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;

use super::proxies::{self, Proxies};
use super::{Config, resolve_path};
use crate::error::{Because, Kind, Result, suggest};
use crate::guard::Guard;

/// The most body that any call may hold in memory.
pub const MAX_BODY: u64 = 64 << 20;
const YEAR_MS: u64 = 365 * 24 * 3_600_000;

#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "HTTP_TIMEOUT", "HTTP_MAX_BODY", "HTTP_USER_AGENT", "HTTP_ALLOW_PRIVATE", "HTTP_ALLOW_INSECURE_TLS",
    "HTTP_ALLOW_INSECURE_OAUTH", "HTTP_DOWNLOAD_ROOT", "HTTP_DOWNLOAD_MAX", "HTTP_SESSION_TTL", "HTTP_SESSION_MAX",
    "HTTP_SESSION_SCOPE", "HTTP_ALLOW_HOSTS", "HTTP_ONLY_HOSTS", "HTTP_UPLOAD_ROOT", "HTTP_MAX_CHARS", "HTTP_MCP_LOG",
    "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE",
    "HTTP_BRIEF", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
];

/// What a client said of itself. A background job stores this, and so keeps its maker's settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Environment {
    pub folder: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl Environment {
    /// Keeps only the variables that are settings.
    pub fn new(folder: PathBuf, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_setting =
            |name: &str| VARIABLES.iter().chain(DESKTOP_VARIABLES).any(|known| known.eq_ignore_ascii_case(name));
        Self { folder, variables: variables.into_iter().filter(|(name, _)| is_setting(name)).collect() }
    }

    pub fn of_this_process() -> Self {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::new(std::env::current_dir().unwrap_or_default(), variables)
    }
}

#[derive(Debug)]
pub struct Settings {
    pub timeout: Duration,
    /// Unset, the limit depends on whether a filter is asked for.
    pub max_body: Option<u64>,
    pub user_agent: HeaderValue,
    pub guard: Guard,
    pub allow_insecure_tls: bool,
    pub allow_insecure_oauth: bool,
    pub download_root: Option<PathBuf>,
    pub download_max: u64,
    pub upload_root: Option<PathBuf>,
    pub session_ttl: Duration,
    pub session_scope: String,
    pub max_chars: Option<usize>,
    pub is_brief: bool,
    pub proxies: Option<Proxies>,
    pub authorities: Arc<Authorities>,
    /// The variables by which a secret's command finds the client's keyring and screen.
    pub desktop: Vec<(String, String)>,
}

/// Files of certificates to trust.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Authorities {
    /// In place of the system's.
    pub instead: Vec<PathBuf>,
    /// These may be folders too.
    pub besides: Vec<PathBuf>,
}

impl Settings {
    pub fn resolve(environment: &Environment, config: &Config) -> Result<Self> {
        let layers = Layers { environment, config };
        let milliseconds =
            |name, default| layers.number(name, 1..=YEAR_MS).map(|it| Duration::from_millis(it.unwrap_or(default)));
        let hosts =
            |name| layers.parse(name, "hosts such as localhost:3000,*.corp.example,10.1.0.0/16", |it| it.parse().ok());
        let user_agent = layers.parse("HTTP_USER_AGENT", "text on one line", |it| it.parse().ok())?;
        Ok(Self {
            timeout: milliseconds("HTTP_TIMEOUT", 30_000)?,
            max_body: layers.number("HTTP_MAX_BODY", 1..=MAX_BODY)?,
            user_agent: user_agent
                .unwrap_or_else(|| format!("http-mcp/{}", Version::current()).parse().expect("ASCII")),
            guard: Guard {
                allow_private: layers.switch("HTTP_ALLOW_PRIVATE")?,
                allow: hosts("HTTP_ALLOW_HOSTS")?.unwrap_or_default(),
                only: hosts("HTTP_ONLY_HOSTS")?,
            },
            allow_insecure_tls: layers.switch("HTTP_ALLOW_INSECURE_TLS")?,
            allow_insecure_oauth: layers.switch("HTTP_ALLOW_INSECURE_OAUTH")?,
            download_root: layers.path("HTTP_DOWNLOAD_ROOT"),
            download_max: layers.number("HTTP_DOWNLOAD_MAX", 1..=u64::MAX)?.unwrap_or(1 << 30),
            upload_root: layers.path("HTTP_UPLOAD_ROOT"),
            session_ttl: milliseconds("HTTP_SESSION_TTL", 3_600_000)?,
            session_scope: layers
                .find("HTTP_SESSION_SCOPE")
                .map_or_else(|| environment.folder.display().to_string(), |found| found.value.to_owned()),
            max_chars: layers.number("HTTP_MAX_CHARS", 1..=u32::MAX.into())?.map(|it| it as usize),
            is_brief: layers.switch("HTTP_BRIEF")?,
            proxies: layers.proxies(),
            authorities: Arc::new(layers.authorities()),
            desktop: DESKTOP_VARIABLES
                .iter()
                .filter_map(|name| Some((name.to_string(), layers.find(name)?.value.to_owned())))
                .collect(),
        })
    }
}

/// The settings that are taken once, from whoever starts the daemon.
pub struct DaemonSettings {
    pub session_max: usize,
    pub log_level: LevelFilter,
}

impl DaemonSettings {
    pub fn resolve(environment: &Environment, config: &Config) -> Result<Self> {
        let layers = Layers { environment, config };
        let level = layers.parse("HTTP_MCP_LOG", "off, error, warn, info, debug or trace", |it| it.parse().ok())?;
        Ok(Self {
            session_max: layers.number("HTTP_SESSION_MAX", 1..=100_000)?.unwrap_or(256) as usize,
            log_level: level.unwrap_or(LevelFilter::INFO),
        })
    }
}

/// `[defaults]`, by variable name, as the text that the variable would hold.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "toml::Table")]
pub(super) struct Defaults {
    values: BTreeMap<&'static str, String>,
    /// No variable stands for these, so none can loosen them.
    pub rules: super::Rules,
}

impl Defaults {
    pub fn has(&self, variable: &str) -> bool {
        self.values.contains_key(variable)
    }
}

impl TryFrom<toml::Table> for Defaults {
    type Error = String;

    fn try_from(mut table: toml::Table) -> Result<Self, String> {
        let rules: toml::Table = ["confirm", "deny"].into_iter().filter_map(|key| table.remove_entry(key)).collect();
        let rules = rules.try_into::<super::Rules>().map_err(|error| error.message().to_owned())?.by_host()?;
        fn as_text(value: &toml::Value) -> String {
            match value {
                toml::Value::String(text) => text.clone(),
                // `only_hosts = []` allows none; as empty text it would be unset, and allow all.
                toml::Value::Array(items) if items.is_empty() => ",".into(),
                toml::Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
                other => other.to_string(),
            }
        }
        let entry = |(key, value): (&String, &toml::Value)| {
            let is_named =
                |variable: &&&str| key.eq_ignore_ascii_case(variable) || key.eq_ignore_ascii_case(&key_of(variable));
            VARIABLES.iter().find(is_named).map(|variable| (*variable, as_text(value))).ok_or_else(|| {
                let keys: Vec<_> = VARIABLES.iter().map(|variable| key_of(variable)).collect();
                format!("[defaults] has no setting `{key}`{}", suggest(key, keys.iter().map(String::as_str)))
            })
        };
        Ok(Self { values: table.iter().map(entry).collect::<Result<_, _>>()?, rules })
    }
}

fn key_of(variable: &str) -> String {
    variable.trim_start_matches("HTTP_").to_lowercase()
}

struct Layers<'a> {
    environment: &'a Environment,
    config: &'a Config,
}

struct Found<'a> {
    value: &'a str,
    /// The config file's folder, if the value came from there.
    config_folder: Option<&'a Path>,
}

impl Layers<'_> {
    fn find(&self, name: &str) -> Option<Found<'_>> {
        let variables = &self.environment.variables;
        let lower_case = name.ends_with("_PROXY").then(|| variables.get(&name.to_lowercase())).flatten();
        [
            (lower_case, None),
            (variables.get(name), None),
            (self.config.defaults.values.get(name), Some(&*self.config.folder)),
        ]
        .into_iter()
        .filter_map(|(value, config_folder)| Some(Found { value: value?.trim(), config_folder }))
        .find(|found| !found.value.is_empty())
    }

    fn parse<T>(&self, name: &str, accepted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let Some(Found { value, config_folder }) = self.find(name) else { return Ok(None) };
        parse(value).map(Some).ok_or_else(|| {
            let place = config_folder.map_or(String::new(), |_| format!(" (`{}` in config.toml)", key_of(name)));
            // What stands before an @ in a proxy's URL is a password.
            let shown = value.rsplit('@').next().unwrap_or(value);
            Kind::Config.because(format!("{name}{place} is {shown:?}, but takes {accepted}"))
        })
    }

    fn switch(&self, name: &str) -> Result<bool> {
        let parse = |value: &str| match value.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" => Some(true),
            "0" | "false" | "no" => Some(false),
            _ => None,
        };
        Ok(self.parse(name, "1, true, yes, 0, false or no", parse)?.unwrap_or(false))
    }

    fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let accepted = format!("a whole number from {} to {}", range.start(), range.end());
        self.parse(name, &accepted, |value| value.parse().ok().filter(|number| range.contains(number)))
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.find(name).map(|found| resolve_path(found.value, found.config_folder.unwrap_or(&self.environment.folder)))
    }

    fn proxies(&self) -> Option<Proxies> {
        let urls =
            proxies::VARIABLES.map(|name| self.parse(name, "a URL such as http://proxy.example:3128", proxies::usable));
        Proxies::new(urls, self.find("NO_PROXY").map_or("", |found| found.value))
    }

    fn authorities(&self) -> Authorities {
        let instead = ["SSL_CERT_FILE", "CURL_CA_BUNDLE"].iter().filter_map(|name| self.path(name)).collect();
        let mut besides: Vec<_> = self.path("NODE_EXTRA_CA_CERTS").into_iter().collect();
        if let Some(Found { value, config_folder }) = self.find("SSL_CERT_DIR") {
            let from = config_folder.unwrap_or(&self.environment.folder);
            let folders = std::env::split_paths(value).filter(|folder| !folder.as_os_str().is_empty());
            besides.extend(folders.map(|folder| resolve_path(folder, from)));
        }
        Authorities { instead, besides }
    }
}
