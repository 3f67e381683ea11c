//! Settings and config.toml.

mod file;
mod logins;
mod oauth;
mod profile;
mod proxies;
mod rules;
mod secret;
mod settings;
mod web;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use std::{fs, io};

pub use file::{ConfigFile, Stamp};
use http_mcp_proto::Home;
pub use logins::{AwsConfig, AwsKeySource, Csrf, FormLoginConfig};
pub use oauth::{AuthMethod, Flow, OAuthConfig};
pub use profile::{ApiDocument, BaseUrl, ProfileConfig, Rate, check_base_url, is_url_in_place_of_name};
pub use rules::{Rule, Rules, readings};
pub use secret::SecretSource;
use serde::Deserialize;
pub use settings::{Authorities, DaemonSettings, Environment, MAX_BODY, Settings};
pub use web::WebConfig;

use crate::error::{Because, Kind, Result, suggest};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    defaults: settings::Defaults,
    #[serde(rename = "profile")]
    pub profiles: BTreeMap<String, Arc<ProfileConfig>>,
    pub web: WebConfig,
    /// Where relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
    /// Every key that is written, with those above it.
    #[serde(skip)]
    keys: BTreeSet<String>,
}

impl Config {
    /// A missing file is an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        let broken = |cause: String| Kind::Config.because(format!("{}: {cause}", path.display()));
        let text = match read_text(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.map_err(|error| broken(error.to_string()))?,
        };
        // The error's own `Display` quotes the line, which may hold a secret.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line = line_of(&text, error.span());
            let is_typeset = text.lines().nth(line - 1).is_some_and(|it| it.contains(['\u{a0}', '“', '”', '‘', '’']));
            let hint =
                if is_typeset { "; the line holds a no-break space or curly quote, so type it again" } else { "" };
            broken(format!("line {line}: {}{hint}", without_quoted_value(error.message())))
        })?;
        for (name, profile) in &config.profiles {
            profile.check().map_err(|problem| broken(format!("profile `{name}`: {problem}")))?;
        }
        config.folder = path.parent().unwrap_or(path).to_owned();
        add_keys(&text.parse().unwrap_or_default(), "", &mut config.keys);
        Ok(config)
    }

    /// With one profile, which is named by its URL.
    pub fn of_mcp_server(url: &str) -> Result<Self> {
        check_base_url(url)
            .map_err(|_| crate::error::invalid("the server's URL must be http:// or https://, with no user"))?;
        let written = toml::Table::from_iter([("base_url".to_owned(), url.into()), ("mcp".to_owned(), true.into())]);
        let profile = written.try_into().map_err(crate::error::internal)?;
        Ok(Self { profiles: [(url.to_owned(), profile)].into(), ..Self::default() })
    }

    fn has_keys_of(&self, other: &Self) -> bool {
        self.keys.is_superset(&other.keys)
    }

    fn restricts_every_call(&self) -> bool {
        self.defaults.has("HTTP_ONLY_HOSTS") || !self.rules().is_empty()
    }

    /// Those for every call.
    pub fn rules(&self) -> &Rules {
        &self.defaults.rules
    }

    pub fn has_rules(&self) -> bool {
        self.all_rules().any(|rules| !rules.is_empty())
    }

    pub fn may_ask(&self) -> bool {
        self.all_rules().any(|rules| !rules.confirm.is_empty())
    }

    fn all_rules(&self) -> impl Iterator<Item = &Rules> {
        self.profiles.values().map(|profile| &**profile.rules()).chain([self.rules()])
    }

    pub fn profile(&self, name: &str) -> Result<&Arc<ProfileConfig>> {
        self.profiles.get(name).ok_or_else(|| {
            let hint = suggest(name, self.profiles.keys().map(String::as_str));
            Kind::NotFound.because(format!("config.toml has no [profile.{name}]{hint}"))
        })
    }
}

fn add_keys(table: &toml::Table, above: &str, keys: &mut BTreeSet<String>) {
    for (key, value) in table {
        let path = format!("{above}.{key}");
        if let toml::Value::Table(inner) = value {
            add_keys(inner, &path, keys);
        }
        keys.insert(path);
    }
}

/// The number of the line where a TOML error starts.
pub fn line_of(text: &str, span: Option<Range<usize>>) -> usize {
    1 + text.bytes().take(span.map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count()
}

/// Drops the value from serde's `invalid type: string "…", expected a map`.
fn without_quoted_value(message: &str) -> String {
    match (message.split_once(['"', '`']), message.rsplit_once(", expected ")) {
        (Some((found, _)), Some((_, expected))) if message.starts_with("invalid") => {
            format!("{}, expected {expected}", found.trim_end())
        }
        _ => message.to_owned(),
    }
}

/// Reads a text file in the encoding that its BOM names, else UTF-8.
pub fn read_text(path: &Path) -> io::Result<String> {
    const LARGEST: u64 = 4 << 20;
    if fs::metadata(path)?.len() > LARGEST {
        return Err(io::Error::other("it is larger than 4 MiB"));
    }
    match encoding_rs::UTF_8.decode(&fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other("it is not UTF-8 text; save it as UTF-8")),
    }
}

/// A path as a user wrote it, made absolute.
pub fn resolve_path(written: impl Into<PathBuf>, from: &Path) -> PathBuf {
    from.join(Home::expand_tilde(written.into()))
}
