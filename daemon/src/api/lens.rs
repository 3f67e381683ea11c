//! An API as one profile sees it: the operations that it may call, under the paths that it would call them by.

use url::Url;

use super::Api;
use super::model::Operation;
use super::paths::{segment_fits, segments};

pub struct Lens<'a> {
    pub base_url: Option<&'a Url>,
    /// Given a method and a path relative to `base_url`, which may still hold `{names}`.
    pub allows: &'a (dyn Fn(&str, &str) -> bool + Sync),
}

pub struct Visible<'a> {
    /// Its place among all of the API's operations.
    pub number: usize,
    pub operation: &'a Operation,
    pub path: String,
}

impl Visible<'_> {
    pub fn name(&self) -> String {
        format!("{} {}", self.operation.method, self.path)
    }
}

/// How a document's paths become relative to a base URL: `server` is put in front, and then `base` taken off.
#[derive(Default)]
struct Mount<'a> {
    server: &'a str,
    base: Vec<&'a str>,
}

impl Api {
    pub(super) fn visible(&self, lens: &Lens<'_>) -> Vec<Visible<'_>> {
        let mount = lens.base_url.map(|base_url| self.mount(base_url)).unwrap_or_default();
        let mut visible = Vec::new();
        for (number, operation) in self.operations.iter().enumerate() {
            let Some(path) = self.path_of(operation, &mount, lens.base_url) else { continue };
            let is_allowed = if self.is_graphql {
                operation.method != "mutation" || (lens.allows)("POST", "/")
            } else {
                (lens.allows)(&operation.method, &path)
            };
            if is_allowed {
                visible.push(Visible { number, operation, path });
            }
        }
        visible
    }

    fn path_of(&self, operation: &Operation, mount: &Mount<'_>, base_url: Option<&Url>) -> Option<String> {
        if self.is_graphql {
            return Some(operation.path.clone());
        }
        let is_usual = |server: &str| self.servers.iter().any(|usual| split(usual) == split(server));
        let Some(server) = operation.server.as_ref().filter(|server| !is_usual(server)) else {
            return mount.relative(&operation.path);
        };
        let Some(base_url) = base_url else {
            return Some(format!("{}{}", server.trim_end_matches('/'), operation.path));
        };
        let (host, path) = split(server);
        if !host.is_empty() && Some(host) != base_url.host_str() {
            return None;
        }
        Mount { server: path, base: segments(base_url.path()).collect() }.relative(&operation.path)
    }

    /// The first way of joining under which some operation lies below `base_url`. A proxy may have put its own
    /// segments in front, so ever shorter ends of the base path are tried. If none fits, `base_url` is the server.
    fn mount<'a>(&'a self, base_url: &'a Url) -> Mount<'a> {
        const MOST_ADDED_BY_PROXY: usize = 8;
        let mut servers: Vec<(&str, &str)> = self.servers.iter().map(|server| split(server)).collect();
        servers.sort_by_key(|(host, _)| Some(*host) != base_url.host_str());
        servers.push(("", ""));
        let base: Vec<&str> = segments(base_url.path()).collect();
        for skipped in 0..base.len().clamp(1, MOST_ADDED_BY_PROXY) {
            for (_, server) in servers.iter().copied() {
                let mount = Mount { server, base: base[skipped..].to_vec() };
                if self.operations.iter().any(|operation| mount.relative(&operation.path).is_some()) {
                    return mount;
                }
            }
        }
        Mount::default()
    }
}

impl Mount<'_> {
    fn relative(&self, path: &str) -> Option<String> {
        let mut whole = String::new();
        // Nobody could fill in a variable that the server gives no default for.
        for segment in segments(self.server).filter(|segment| !segment.contains('{') && *segment != ".") {
            whole.push('/');
            whole.push_str(segment);
        }
        // Some documents say their server's path again in each path.
        if path.strip_prefix(whole.as_str()).is_some_and(|rest| rest.starts_with('/')) {
            whole.clear();
        }
        whole.push_str(path);
        let mut rest = whole.as_str();
        for (position, wanted) in self.base.iter().enumerate() {
            let inner = rest.strip_prefix('/')?;
            let (segment, after) = inner.split_at(inner.find('/').unwrap_or(inner.len()));
            // A variable at the very start would fit any base at all.
            let fits = if position == 0 { segment == *wanted } else { segment_fits(segment, wanted) };
            if !fits {
                return None;
            }
            rest = after;
        }
        Some(if rest.is_empty() { "/" } else { rest }.to_owned())
    }
}

/// The host, if any, and the path. A server's URL need not be one that a URL parser would take.
fn split(server: &str) -> (&str, &str) {
    let after_scheme = server.split_once("://").map(|(_, rest)| rest).or_else(|| server.strip_prefix("//"));
    let rest = after_scheme.unwrap_or(server);
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = path.trim_end_matches('/');
    let is_bare_host = authority.contains('.') && authority.ends_with(char::is_alphabetic);
    if after_scheme.is_none() && !is_bare_host {
        return ("", server);
    }
    (authority.split(':').next().unwrap_or_default(), path)
}
