//! The `Set-Cookie` header (RFC 6265 §5.2), and whether its sender may set it (§5.3).

use url::Url;

use super::date;
use crate::clock::Millis;
use crate::guard;
use crate::store::Cookie;

const LARGEST_PAIR: usize = 4096;
const LARGEST_ATTRIBUTE: usize = 1024;

/// `None` for a cookie that must be ignored.
pub fn set_cookie(header: &[u8], url: &Url, now: Millis) -> Option<Cookie> {
    let mut fields = header.split(|byte| *byte == b';').map(split_pair);
    let (name, Some(value)) = fields.next()? else { return None };
    if name.is_empty() || name.len() + value.len() > LARGEST_PAIR {
        return None;
    }
    let mut expires = None;
    let mut max_age = None;
    let mut domain = None;
    let mut path = None;
    let mut secure = false;
    for (attribute, value) in fields {
        let value = String::from_utf8_lossy(value.unwrap_or_default());
        match attribute.to_ascii_lowercase().as_slice() {
            _ if value.len() > LARGEST_ATTRIBUTE => {}
            b"expires" => expires = date::parse(&value).or(expires),
            b"max-age" => max_age = seconds(&value).or(max_age),
            b"domain" if !value.is_empty() => domain = Some(value.trim_prefix('.').to_ascii_lowercase()),
            b"path" => path = value.starts_with('/').then(|| value.into_owned()),
            b"secure" => secure = true,
            _ => {}
        }
    }
    let host = url.host_str()?;
    let shared_with = match domain.filter(|domain| !domain.is_empty()) {
        Some(domain) if may_share(url, &domain) => Some(domain),
        Some(domain) if domain != host => return None,
        _ => None,
    };
    Some(Cookie {
        host_only: shared_with.is_none(),
        domain: shared_with.unwrap_or_else(|| host.to_owned()),
        path: path.unwrap_or_else(|| default_path(url.path()).to_owned()),
        name: name.to_vec(),
        value: value.to_vec(),
        secure,
        expires_at: max_age.map(|seconds| now.saturating_add(seconds.saturating_mul(1000))).or(expires),
        sequence: 0,
    })
}

fn split_pair(field: &[u8]) -> (&[u8], Option<&[u8]>) {
    let mut halves = field.splitn(2, |byte| *byte == b'=').map(<[u8]>::trim_ascii);
    (halves.next().unwrap_or_default(), halves.next())
}

/// Digits with an optional minus sign. A number too long for us means "for ever", or "now".
fn seconds(text: &str) -> Option<i64> {
    let digits = text.trim_prefix('-');
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| text.parse().unwrap_or(if digits == text { i64::MAX } else { 0 }))
}

/// A host may share a cookie with its own parents, short of a public suffix such as `co.uk`.
fn may_share(url: &Url, domain: &str) -> bool {
    url.domain().is_some_and(|host| guard::is_within(host, domain)) && psl::domain_str(domain).is_some()
}

fn default_path(request: &str) -> &str {
    request.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty()).unwrap_or("/")
}
