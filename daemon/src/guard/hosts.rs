//! Host lists such as `localhost:3000,*.corp.example,10.1.0.0/16`.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use url::Host;

use super::address::unwrap_embedded;

#[derive(Clone, Debug, Default)]
pub struct HostList(Vec<Entry>);

#[derive(Clone, Debug)]
struct Entry {
    pattern: Pattern,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Pattern {
    Name(String),
    /// With its leading dot.
    Suffix(String),
    Range(IpNet),
}

impl HostList {
    pub fn has_name(&self, name: &str, port: u16) -> bool {
        self.patterns(port).any(|pattern| match pattern {
            Pattern::Name(listed) => listed == name,
            Pattern::Suffix(suffix) => name.ends_with(suffix),
            Pattern::Range(_) => false,
        })
    }

    pub fn ranges(&self, port: u16) -> Vec<IpNet> {
        self.patterns(port)
            .filter_map(|pattern| if let Pattern::Range(range) = pattern { Some(*range) } else { None })
            .collect()
    }

    fn patterns(&self, port: u16) -> impl Iterator<Item = &Pattern> {
        self.0.iter().filter(move |entry| entry.port.is_none_or(|listed| listed == port)).map(|entry| &entry.pattern)
    }
}

impl FromStr for HostList {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let entries = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
        let parse =
            |entry| parse_entry(entry).ok_or_else(|| format!("`{entry}` is not a host, host:port, *.suffix or range"));
        entries.map(parse).collect::<Result<_, _>>().map(Self)
    }
}

fn parse_entry(entry: &str) -> Option<Entry> {
    let single = |address: IpAddr| Pattern::Range(unwrap_embedded(address).into());
    if let Ok(pattern) = entry.parse().map(Pattern::Range).or_else(|_| entry.parse().map(single)) {
        return Some(Entry { pattern, port: None });
    }
    let (host, port) = match entry.rsplit_once(':') {
        Some((host, port)) if !entry.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (entry, None),
    };
    let below = host.strip_prefix("*.");
    let pattern = match (Host::parse(below.unwrap_or(host).trim_end_matches('.')).ok()?, below) {
        (Host::Domain(name), _) if name.contains('*') => return None,
        (Host::Domain(name), Some(_)) => Pattern::Suffix(format!(".{name}")),
        (Host::Domain(name), None) => Pattern::Name(name),
        (Host::Ipv4(address), None) => single(address.into()),
        (Host::Ipv6(address), None) => single(address.into()),
        _ => return None,
    };
    Some(Entry { pattern, port })
}
