//! A request as its caller described it. It is plain data: no file has been opened for it, no
//! profile looked up, and no default applied.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method};
use url::Url;

use crate::fetch::{OwnJar, Purpose, Retry};

#[derive(Clone)]
pub struct RequestSpec {
    pub purpose: Purpose,
    pub method: Method,
    pub target: Target,
    /// Encoded pairs, to add after the URL's own query.
    pub query: Vec<Data>,
    pub headers: HeaderMap,
    pub content: Content,
    /// An id or a name.
    pub session: Option<String>,
    pub timeout: Option<Duration>,
    pub follow_redirects: Option<bool>,
    pub max_redirects: Option<usize>,
    pub retry: Option<Retry>,
    pub skip_verification: bool,
    pub http1_only: bool,
    /// Whether a body that is passed on as it arrives is decompressed.
    pub decode: Option<bool>,
    /// For the history: the MCP method that it carries, with a tool's name.
    pub mcp_message: Option<String>,
    pub is_traced: bool,
    pub must_only_read: bool,
    /// Whether its call makes other requests too.
    pub is_one_of_many: bool,
    /// Shared with the call's other requests, where there is no session.
    pub own_jar: Option<Arc<OwnJar>>,
}

/// A space is written `%20`, since only some servers read `+` as one.
pub fn encode_query(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().replace('+', "%20")
}

#[derive(Clone)]
pub enum Target {
    Url(Url),
    /// `path` is relative to the profile's `base_url`, or a whole URL below it.
    InProfile {
        profile: String,
        path: String,
    },
    /// Where a profile's own server has said to send, which may be anywhere on its origin.
    AtOriginOf {
        profile: String,
        url: Url,
    },
    /// A URL that the user has named for this profile. The guard trusts it, wherever it lies.
    Trusted {
        profile: String,
        url: Url,
    },
}

#[derive(Clone, Default)]
pub enum Content {
    #[default]
    None,
    Data(Data),
    /// Streamed from this path.
    File(String),
    Multipart(Vec<(String, Part)>),
}

#[derive(Clone)]
pub enum Part {
    Text { data: Data, filename: Option<String>, content_type: Option<String> },
    File { path: String, filename: Option<String>, content_type: Option<String> },
}

/// Bytes that are held in memory. curl's options can put them together from several files.
#[derive(Clone, Default)]
pub struct Data(pub Vec<Piece>);

#[derive(Clone)]
pub enum Piece {
    Bytes(Bytes),
    File { path: String, reading: Reading },
}

/// What is done to a file's bytes.
#[derive(Clone, Copy)]
pub enum Reading {
    AsItIs,
    WithoutLineBreaks,
    UrlEncoded,
}

impl RequestSpec {
    pub fn new(method: Method, target: Target) -> Self {
        Self {
            purpose: Purpose::Callers,
            method,
            target,
            query: Vec::new(),
            headers: HeaderMap::new(),
            content: Content::None,
            session: None,
            timeout: None,
            follow_redirects: None,
            max_redirects: None,
            retry: None,
            skip_verification: false,
            http1_only: false,
            decode: None,
            mcp_message: None,
            is_traced: false,
            must_only_read: false,
            is_one_of_many: false,
            own_jar: None,
        }
    }
}

impl Content {
    /// The same bytes, with a file read beforehand.
    pub(super) fn in_memory(self) -> Self {
        match self {
            Self::File(path) => Self::Data(Data(vec![Piece::File { path, reading: Reading::AsItIs }])),
            other => other,
        }
    }

    pub fn bytes(bytes: impl Into<Bytes>) -> Self {
        Self::Data(Data::of(bytes))
    }

    pub(super) fn bytes_held(&self) -> usize {
        let of_piece = |piece: &Piece| if let Piece::Bytes(bytes) = piece { bytes.len() } else { 0 };
        let of_data = |Data(pieces): &Data| pieces.iter().map(of_piece).sum::<usize>();
        let of_part = |(name, part): &(String, Part)| {
            name.len() + if let Part::Text { data, .. } = part { of_data(data) } else { 0 }
        };
        match self {
            Self::Data(data) => of_data(data),
            Self::Multipart(parts) => parts.iter().map(of_part).sum(),
            Self::None | Self::File(_) => 0,
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn may_be_large(&self) -> bool {
        match self {
            Self::None => false,
            Self::Data(Data(pieces)) => pieces.iter().any(|piece| matches!(piece, Piece::File { .. })),
            Self::File(_) | Self::Multipart(_) => true,
        }
    }
}

impl Part {
    /// Unless it comes from a file.
    pub fn as_text(&self) -> Option<String> {
        let Self::Text { data: Data(pieces), .. } = self else { return None };
        if let [Piece::Bytes(bytes)] = &pieces[..] { Some(String::from_utf8_lossy(bytes).into()) } else { None }
    }
    pub fn text(text: String) -> Self {
        Self::Text { data: Data::of(text), filename: None, content_type: None }
    }
}

impl Data {
    pub fn of(bytes: impl Into<Bytes>) -> Self {
        Self(vec![Piece::Bytes(bytes.into())])
    }
}

impl Reading {
    pub fn greatest_growth(self) -> usize {
        if matches!(self, Self::UrlEncoded) { "%00".len() } else { 1 }
    }
    pub fn apply(self, mut bytes: Vec<u8>) -> Vec<u8> {
        match self {
            Self::AsItIs => {}
            Self::WithoutLineBreaks => bytes.retain(|byte| !b"\r\n".contains(byte)),
            Self::UrlEncoded => bytes = url::form_urlencoded::byte_serialize(&bytes).collect::<String>().into(),
        }
        bytes
    }
}
