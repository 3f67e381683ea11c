//! Which hosts may be dialled. Pure: `fetch` resolves names and dials only what passes here.

mod address;
mod hosts;
#[cfg(test)]
mod tests;

use std::net::IpAddr;

pub use hosts::HostList;
use ipnet::IpNet;
use url::{Host, Url};

use crate::error::{Because, Error, Kind, Result};

/// One client's rules.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub allow_private: bool,
    pub allow: HostList,
    pub only: Option<HostList>,
}

/// What is left to check once a host's name and port are known. A pooled connection skips the
/// resolver, so connections are shared only between hops with equal rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AddressRule {
    /// The only ranges that are not public and may be dialled; `None` allows them all.
    exceptions: Option<Vec<IpNet>>,
    only: Option<Vec<IpNet>>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("names this machine or its network")]
    LocalName,
    #[error("is at {0}, which is not a public address ({1})")]
    Address(IpAddr, &'static str),
    #[error("is not in HTTP_ONLY_HOSTS")]
    NotListed,
}

impl Guard {
    /// Judges all that the URL itself tells. `trusted` marks an endpoint that the user wrote in a profile.
    pub fn admit(&self, url: &Url, trusted: bool) -> Result<AddressRule> {
        let port = url.port_or_known_default().unwrap_or(0);
        let name = url.domain().map(|name| name.trim_end_matches('.'));
        let named_in = |list: &HostList| name.is_some_and(|name| list.has_name(name, port));
        let exempt = self.allow_private || trusted || named_in(&self.allow);
        let rule = AddressRule {
            exceptions: (!exempt).then(|| self.allow.ranges(port)),
            only: self.only.as_ref().filter(|list| !named_in(list)).map(|list| list.ranges(port)),
        };
        let verdict = match (name, literal_address(url)) {
            (_, Some(address)) => rule.check(address),
            _ if rule.only.as_ref().is_some_and(Vec::is_empty) => Err(Refusal::NotListed),
            (Some(name), _) if !exempt && (is_within(name, "localhost") || is_within(name, "internal")) => {
                Err(Refusal::LocalName)
            }
            _ => Ok(()),
        };
        verdict.map(|()| rule).map_err(|refusal| refusal.explain(url))
    }
}

impl AddressRule {
    pub fn check(&self, address: IpAddr) -> Result<(), Refusal> {
        let spellings = [address, address::unwrap_embedded(address)];
        let within = |ranges: &Vec<IpNet>| ranges.iter().any(|range| spellings.iter().any(|it| range.contains(it)));
        if self.only.as_ref().is_some_and(|ranges| !within(ranges)) {
            return Err(Refusal::NotListed);
        }
        match self.exceptions.as_ref().filter(|ranges| !within(ranges)).and_then(|_| address::classify(address)) {
            Some(class) => Err(Refusal::Address(address, class)),
            None => Ok(()),
        }
    }

    pub fn allows_everything(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a host passes only by its address, so that one which does not resolve here is refused.
    pub fn needs_address(&self) -> bool {
        self.only.is_some()
    }
}

impl Refusal {
    /// Names the narrowest setting that would allow `url`.
    pub fn explain(&self, url: &Url) -> Error {
        let host = url.host_str().unwrap_or_default();
        let entry = format!("{host}:{}", url.port_or_known_default().unwrap_or(0));
        let setting = if matches!(self, Self::NotListed) { "HTTP_ONLY_HOSTS" } else { "HTTP_ALLOW_HOSTS" };
        let reason = match self {
            Self::Address(_, class) if literal_address(url).is_some() => format!("is not a public address ({class})"),
            _ => self.to_string(),
        };
        Kind::Blocked.because(format!("{host} {reason}. To allow it, the user can add {entry} to {setting}"))
    }
}

pub fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

pub fn is_loopback(url: &Url) -> bool {
    literal_address(url).is_some_and(|address| address.to_canonical().is_loopback())
        || url.domain().is_some_and(|name| is_within(name.trim_end_matches('.'), "localhost"))
}

/// Whether `name` is `domain` or lies below it.
pub fn is_within(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Whether `path` is `prefix` or lies below it (RFC 6265 §5.1.4).
pub fn is_below(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || prefix.ends_with('/') || rest.starts_with('/'))
}
