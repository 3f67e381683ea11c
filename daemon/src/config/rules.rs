//! `confirm` and `deny`, and the spellings of a path that they see through.

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::Deserialize;

/// A misspelt one would guard nothing. `*` covers any other method.
const SUBJECTS: &str = "* TOOL GET HEAD POST PUT PATCH DELETE OPTIONS TRACE CONNECT QUERY PURGE LINK UNLINK \
    PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE LOCK UNLOCK REPORT SEARCH MERGE";
/// Servers and the proxies before them may each decode a path once.
const MOST_DECODINGS: usize = 4;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub confirm: Vec<Rule>,
    pub deny: Vec<Rule>,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.confirm.is_empty() && self.deny.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Rule> {
        self.deny.iter().chain(&self.confirm)
    }

    /// For `[defaults]`, whose patterns start with a host.
    pub(super) fn by_host(self) -> Result<Self, String> {
        let with_host = |rules: Vec<Rule>| rules.iter().map(Rule::with_host).collect::<Result<_, _>>();
        Ok(Self { confirm: with_host(self.confirm)?, deny: with_host(self.deny)? })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule {
    pub written: String,
    /// In upper case: a method, `*` or `TOOL`.
    subject: String,
    pattern: Regex,
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let (_, pattern) = split(&written)?;
        let is_whole = pattern.starts_with(['/', '*']) || written.trim().to_lowercase().starts_with("tool");
        Self::new(&written, &if is_whole { pattern.to_owned() } else { format!("/{pattern}") })
    }
}

impl Rule {
    fn new(written: &str, pattern: &str) -> Result<Self, String> {
        let subject = split(written)?.0.to_uppercase();
        let plain = if subject == "TOOL" { fold(pattern) } else { tidy(&decode(pattern)) };
        let pieces: Vec<_> = plain.split('*').map(regex::escape).collect();
        let pattern = Regex::new(&format!("^(?s:{})$", pieces.join(".*"))).map_err(|error| error.to_string())?;
        Ok(Self { written: written.trim().to_owned(), subject, pattern })
    }

    fn with_host(&self) -> Result<Self, String> {
        if self.is_for_tools() {
            return Ok(self.clone());
        }
        let pattern = split(&self.written)?.1;
        let pattern = pattern.split_once("://").map_or(pattern, |(_, rest)| rest);
        let (host, path) = pattern.split_at(pattern.find('/').unwrap_or(pattern.len()));
        let in_ascii = url::Host::parse(host).map_or_else(|_| host.to_owned(), |host| host.to_string());
        let host = if host.is_empty() { "*" } else { in_ascii.trim_end_matches('.') };
        Self::new(&self.written, &format!("/{host}{}", if path.is_empty() { "/*" } else { path }))
    }

    /// Whether a profile could never match it, since its patterns are paths.
    pub(super) fn names_a_url(&self) -> bool {
        self.written.contains("://")
    }

    pub fn is_for_tools(&self) -> bool {
        self.subject == "TOOL"
    }

    /// Servers answer HEAD with their code for GET.
    pub fn covers_method(&self, method: &str) -> bool {
        let is_head_of_get = self.subject == "GET" && method.eq_ignore_ascii_case("HEAD");
        self.subject == "*" || is_head_of_get || (!self.is_for_tools() && self.subject.eq_ignore_ascii_case(method))
    }

    /// `path` is one of [`readings`].
    pub fn covers_path(&self, path: &str) -> bool {
        self.pattern.is_match(path) || self.pattern.is_match(&format!("{path}/"))
    }

    pub fn covers_tool(&self, name: &str) -> bool {
        self.is_for_tools() && self.pattern.is_match(&fold(name.trim()))
    }
}

fn split(written: &str) -> Result<(&str, &str), String> {
    let is_subject = |word: &str| SUBJECTS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    match written.trim().split_once(char::is_whitespace) {
        Some((_, pattern)) if pattern.contains('?') => Err("a rule matches a path, and cannot hold a query".into()),
        Some((subject, pattern)) if is_subject(subject) => Ok((subject, pattern.trim())),
        _ => Err(r#"write a rule as one method or * and a pattern, such as "DELETE *", or as "tool NAME""#.into()),
    }
}

/// Every path that a server might take this one for.
pub fn readings(path: &str) -> Vec<String> {
    let decodings = std::iter::successors(Some(path.to_owned()), |text| Some(decode(text)).filter(|it| it != text));
    let mut all = Vec::new();
    for decoded in decodings.take(1 + MOST_DECODINGS) {
        let up_to_end = decoded.split(['\0', '?', '#']).next().unwrap_or_default();
        let up_to_parameters = decoded.split(';').next().unwrap_or_default();
        for tidied in [&decoded, up_to_end, up_to_parameters].map(tidy) {
            all.extend([without_dot_segments(&tidied), tidied]);
        }
    }
    all.sort();
    all.dedup();
    all
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn fold(text: &str) -> String {
    text.to_uppercase().to_lowercase()
}

/// In one case, with single slashes between segments, and with no parameters. Windows drops a name's last dots and spaces.
fn tidy(path: &str) -> String {
    let bare = |segment: &'_ str| {
        let name = segment.split(';').next().unwrap_or_default().trim();
        if name.chars().all(|it| it == '.') { name.to_owned() } else { name.trim_end_matches(['.', ' ']).to_owned() }
    };
    let segments: Vec<_> = fold(path).split(['/', '\\']).map(bare).filter(|segment| !segment.is_empty()).collect();
    let start = if path.starts_with('*') || segments.is_empty() { "" } else { "/" };
    format!("{start}{}", segments.join("/"))
}

fn without_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            name => kept.push(format!("/{name}")),
        }
    }
    kept.concat()
}
