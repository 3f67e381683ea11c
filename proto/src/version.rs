//! The preamble: the first bytes that each side sends. Its layout never changes, so that any two
//! releases can tell which of them is newer.

use std::{fmt, io};

const MAGIC: &[u8; 8] = b"http-mcp";
const LABEL: &str = "http-mcp release ";

/// Labelled, so that `strings` finds a binary's release and a test can relabel a copy.
static RELEASE: &str = concat!("http-mcp release ", env!("CARGO_PKG_VERSION"));

/// A release's major, minor and patch numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version([u16; 3]);

impl Version {
    pub const PREAMBLE_LEN: usize = 14;

    pub fn current() -> Self {
        Self::parse(&std::hint::black_box(RELEASE)[LABEL.len()..])
    }

    /// What is not a number counts as zero.
    pub fn parse(text: &str) -> Self {
        let mut numbers = text.split(['.', '-']).map(str::parse);
        Self(std::array::from_fn(|_| numbers.next().and_then(Result::ok).unwrap_or(0)))
    }

    pub fn preamble(self) -> Vec<u8> {
        MAGIC.iter().copied().chain(self.0.iter().flat_map(|number| number.to_be_bytes())).collect()
    }

    pub fn from_preamble(preamble: &[u8; Self::PREAMBLE_LEN]) -> io::Result<Self> {
        let numbers = preamble.strip_prefix(MAGIC).ok_or_else(|| io::Error::other("the peer is not http-mcp"))?;
        Ok(Self(std::array::from_fn(|i| u16::from_be_bytes([numbers[2 * i], numbers[2 * i + 1]]))))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}
