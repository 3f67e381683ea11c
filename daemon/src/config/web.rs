//! `[web]` as it is written.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::Rate;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebConfig {
    #[serde(deserialize_with = "loopback")]
    pub listen: Option<SocketAddr>,
    pub static_dir: Option<PathBuf>,
    /// Spelt as browsers spell them.
    #[serde(deserialize_with = "origins")]
    pub origins: Vec<String>,
    pub max_body: usize,
    pub rate: Rate,
    pub max_open: usize,
}

impl Default for WebConfig {
    fn default() -> Self {
        let rate = Rate { count: NonZeroU32::new(1000).expect("not zero"), period: Duration::from_secs(1) };
        Self { listen: None, static_dir: None, origins: Vec::new(), max_body: 16 << 20, rate, max_open: 2000 }
    }
}

fn loopback<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SocketAddr>, D::Error> {
    let written = String::deserialize(deserializer)?.trim().to_lowercase().replace("localhost", "127.0.0.1");
    let address = written.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
    address
        .map(Some)
        .ok_or_else(|| D::Error::custom(r#"listen takes a loopback address and port, such as "127.0.0.1:7411""#))
}

fn origins<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let origin = |written: String| match Url::parse(&written).map(|url| url.origin()) {
        Ok(origin) if origin.is_tuple() => Ok(origin.ascii_serialization()),
        _ => Err(D::Error::custom(r#"each origin is a scheme, host and port, such as "http://localhost:5173""#)),
    };
    Vec::deserialize(deserializer)?.into_iter().map(origin).collect()
}
