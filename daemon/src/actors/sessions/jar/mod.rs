//! A cookie jar: RFC 6265's storage model (§5.3) and `Cookie` header (§5.4).

mod date;
mod parse;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;

use http::HeaderValue;
use url::Url;

use crate::clock::Millis;
use crate::guard;
use crate::store::{Cookie, CookieChange};

const MOST_PER_DOMAIN: usize = 180;
const MOST_HOSTS_LISTED: usize = 20;
const MOST_COOKIES: usize = 3000;
const MOST_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Jar {
    domains: HashMap<String, Vec<Held>>,
    count: usize,
    bytes: usize,
    /// Rises with each use of the jar. It orders both creation and last use.
    tick: i64,
}

struct Held {
    cookie: Cookie,
    last_used: i64,
}

impl Cookie {
    fn size(&self) -> usize {
        self.name.len() + self.value.len() + self.path.len() + self.domain.len()
    }

    fn is_expired(&self, now: Millis) -> bool {
        self.expires_at.is_some_and(|moment| moment <= now)
    }
}

impl Jar {
    pub fn restore(cookies: Vec<Cookie>) -> Self {
        let mut jar = Self::default();
        for cookie in cookies {
            jar.tick = jar.tick.max(cookie.sequence);
            jar.hold(cookie);
        }
        jar
    }

    /// The first few, in order.
    pub fn hosts(&self) -> Vec<String> {
        let sorted: std::collections::BTreeSet<_> = self.domains.keys().collect();
        sorted.into_iter().take(MOST_HOSTS_LISTED).cloned().collect()
    }

    pub fn cookies(&self) -> Vec<Cookie> {
        self.domains.values().flatten().map(|held| held.cookie.clone()).collect()
    }

    pub fn header_for(&mut self, url: &Url, now: Millis) -> Option<HeaderValue> {
        let host = url.host_str()?;
        let is_secure = url.scheme() == "https" || guard::is_loopback(url);
        let applies = |cookie: &Cookie| {
            (!cookie.host_only || cookie.domain == host)
                && (!cookie.secure || is_secure)
                && !cookie.is_expired(now)
                && guard::is_below(url.path(), &cookie.path)
        };
        self.tick += 1;
        let parents =
            url.domain().into_iter().flat_map(|name| name.match_indices('.').map(|(dot, _)| &name[dot + 1..]));
        let mut pairs = Vec::new();
        for domain in std::iter::once(host).chain(parents) {
            for held in self.domains.get_mut(domain).into_iter().flatten().filter(|held| applies(&held.cookie)) {
                held.last_used = self.tick;
                let Cookie { name, value, path, sequence, .. } = &held.cookie;
                pairs.push(((Reverse(path.len()), *sequence), [&name[..], value].join(&b'=')));
            }
        }
        pairs.sort_unstable();
        let pairs: Vec<_> = pairs.into_iter().map(|(_, pair)| pair).collect();
        HeaderValue::from_bytes(&pairs.join(&b"; "[..])).ok().filter(|header| !header.is_empty())
    }

    /// Applies one `Set-Cookie` header, and says what the store must do to match.
    pub fn receive(&mut self, url: &Url, header: &[u8], now: Millis) -> Vec<CookieChange> {
        let Some(mut cookie) = parse::set_cookie(header, url, now) else { return Vec::new() };
        self.tick += 1;
        let siblings = self.domains.get(&cookie.domain).map_or(&[][..], Vec::as_slice);
        let same = siblings.iter().position(|held| held.cookie.name == cookie.name && held.cookie.path == cookie.path);
        let replaced = same.and_then(|index| self.release(&cookie.domain, index));
        if cookie.is_expired(now) {
            return replaced.map(CookieChange::Removed).into_iter().collect();
        }
        cookie.sequence = replaced.map_or(self.tick, |old| old.sequence);
        let mut changes = vec![CookieChange::Set(cookie.clone())];
        let domain = cookie.domain.clone();
        self.hold(cookie);
        changes.extend(std::iter::from_fn(|| self.evict(&domain, now)).map(CookieChange::Removed));
        changes
    }

    fn hold(&mut self, cookie: Cookie) {
        self.count += 1;
        self.bytes += cookie.size();
        self.domains.entry(cookie.domain.clone()).or_default().push(Held { cookie, last_used: self.tick });
    }

    fn release(&mut self, domain: &str, index: usize) -> Option<Cookie> {
        let siblings = self.domains.get_mut(domain)?;
        let Held { cookie, .. } = siblings.swap_remove(index);
        if siblings.is_empty() {
            self.domains.remove(domain);
        }
        self.count -= 1;
        self.bytes -= cookie.size();
        Some(cookie)
    }

    /// Over a limit, removes one cookie: an expired one, else the least recently used. The domain
    /// that holds the most pays, so that a flood from one site cannot log the agent out of another.
    fn evict(&mut self, grown: &str, now: Millis) -> Option<Cookie> {
        let siblings = self.domains.get(grown).map_or(0, Vec::len);
        if siblings <= MOST_PER_DOMAIN && self.count <= MOST_COOKIES && self.bytes <= MOST_BYTES {
            return None;
        }
        let weight = |held: &Vec<Held>| held.iter().map(|held| held.cookie.size()).sum::<usize>();
        let payer = match siblings {
            0..=MOST_PER_DOMAIN => self.domains.iter().max_by_key(|(_, held)| weight(held))?.0.clone(),
            _ => grown.to_owned(),
        };
        let held = self.domains.get(&payer)?.iter().enumerate();
        let (index, _) =
            held.min_by_key(|(_, held)| (!held.cookie.is_expired(now), held.last_used, held.cookie.sequence))?;
        self.release(&payer, index)
    }
}
