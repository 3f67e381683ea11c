//! The tables of a profile that say how it logs in, other than `oauth2`.

use std::collections::BTreeMap;

use http::HeaderName;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::SecretSource;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    pub user: String,
    pub password: SecretSource,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FormLoginConfig {
    pub url: String,
    pub form: BTreeMap<String, SecretSource>,
    pub submit: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Csrf {
    pub cookie: String,
    #[serde(deserialize_with = "header")]
    pub header: HeaderName,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenAws")]
pub struct AwsConfig {
    pub keys: AwsKeySource,
    pub region: String,
    pub service: String,
}

#[derive(Debug)]
pub enum AwsKeySource {
    Given {
        id: SecretSource,
        secret: SecretSource,
        session_token: Option<SecretSource>,
    },
    /// A command that prints them as `credential_process` does.
    Process(SecretSource),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAws {
    access_key_id: Option<SecretSource>,
    secret_access_key: Option<SecretSource>,
    session_token: Option<SecretSource>,
    #[serde(default)]
    command: Vec<String>,
    region: String,
    service: String,
}

impl TryFrom<WrittenAws> for AwsConfig {
    type Error = &'static str;

    fn try_from(written: WrittenAws) -> Result<Self, Self::Error> {
        let WrittenAws { access_key_id, secret_access_key, session_token, command, region, service } = written;
        let keys = match (access_key_id, secret_access_key, command.is_empty()) {
            (Some(id), Some(secret), true) => AwsKeySource::Given { id, secret, session_token },
            (None, None, false) => AwsKeySource::Process(SecretSource::Command(command)),
            _ => return Err("`aws` takes either access_key_id and secret_access_key, or a command"),
        };
        Ok(Self { keys, region: region.trim().to_lowercase(), service: service.trim().to_lowercase() })
    }
}

pub(super) fn header_name<E: Error>(written: &str) -> Result<HeaderName, E> {
    written.trim().parse().map_err(|_| E::custom("a header's name may hold only letters, digits and hyphens"))
}

fn header<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HeaderName, D::Error> {
    header_name(&String::deserialize(deserializer)?)
}
