//! Name lookup behind the guard. The addresses that were checked are the very ones that are
//! dialled, so a name cannot change its answer in between.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use futures_util::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::guard::{self, AddressRule};

#[derive(Debug, thiserror::Error)]
#[error("cannot find the host {name} ({cause}); check its spelling")]
pub struct Unresolved {
    name: String,
    cause: String,
}

/// reqwest skips it for an address in the URL, which the guard has judged already.
pub struct GuardedResolver {
    rule: AddressRule,
    prefers_ipv4: bool,
    lookup: fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>>,
}

impl GuardedResolver {
    pub fn system(rule: AddressRule, prefers_ipv4: bool) -> Self {
        Self { rule, prefers_ipv4, lookup: system_lookup }
    }
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let rule = self.rule.clone();
        let prefers_ipv4 = self.prefers_ipv4;
        let name = name.as_str().to_owned();
        let found = (self.lookup)(name.clone());
        Box::pin(async move {
            let mut addresses = found.await.map_err(|error| Unresolved { name, cause: error.to_string() })?;
            let refusal = addresses.iter().find_map(|address| rule.check(*address).err());
            addresses.retain(|address| rule.check(*address).is_ok());
            if prefers_ipv4 {
                addresses.sort_by_key(IpAddr::is_ipv6);
            }
            match refusal {
                Some(refusal) if addresses.is_empty() => Err(refusal.into()),
                _ => Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs),
            }
        })
    }
}

pub fn system_lookup(name: String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> {
    Box::pin(async move {
        // RFC 6761 §6.3: these names never go to a name server.
        if guard::is_within(name.trim_end_matches('.'), "localhost") {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::guard::{Guard, Refusal};

    /// Answers public, then mixed, then private.
    fn rebinding(_: String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> {
        static ASKED: AtomicUsize = AtomicUsize::new(0);
        let answers = [&["93.184.216.34"][..], &["10.0.0.1", "93.184.216.35"], &["::ffff:169.254.0.9"]];
        let answer = answers[ASKED.fetch_add(1, Ordering::Relaxed)];
        Box::pin(async move { Ok(answer.iter().map(|address| address.parse().unwrap()).collect()) })
    }

    #[tokio::test]
    async fn a_socks4_proxy_is_given_an_ipv4_address() {
        let lookup = |_| -> BoxFuture<'static, _> {
            Box::pin(async { Ok(vec![Ipv6Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.into()]) })
        };
        let resolver = GuardedResolver { rule: AddressRule::default(), prefers_ipv4: true, lookup };
        assert!(resolver.resolve("both.example".parse().unwrap()).await.unwrap().next().unwrap().is_ipv4());
    }

    #[tokio::test]
    async fn only_checked_addresses_reach_the_dialler() {
        let rule = Guard::default().admit(&"http://rebinding.example/".parse().unwrap(), false).unwrap();
        let resolver = GuardedResolver { rule, prefers_ipv4: false, lookup: rebinding };
        let dialled = async || {
            let addresses = resolver.resolve("rebinding.example".parse().unwrap()).await;
            addresses.map(|addresses| addresses.map(|address| address.ip().to_string()).collect::<Vec<_>>())
        };
        assert_eq!(dialled().await.unwrap(), ["93.184.216.34"]);
        assert_eq!(dialled().await.unwrap(), ["93.184.216.35"]);
        assert!(matches!(dialled().await.unwrap_err().downcast_ref(), Some(Refusal::Address(_, "link-local"))));
    }
}
