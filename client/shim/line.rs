//! A line for the host, with its body yet to be escaped.

use std::io::{self, Write};

use http_mcp_proto::escape;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub before: &'a [u8],
    pub body: &'a [u8],
    pub after: &'a [u8],
}

impl<'a> From<&'a [u8]> for Line<'a> {
    fn from(whole: &'a [u8]) -> Self {
        Self { before: whole, body: &[], after: &[] }
    }
}

impl Line<'_> {
    pub fn least_length(self) -> usize {
        self.before.len() + self.body.len() + self.after.len()
    }

    /// The host reads the start of a long line while the rest is being escaped.
    pub fn write_to(self, output: &mut impl Write) -> io::Result<()> {
        output.write_all(self.before)?;
        escape::TWICE.write(self.body, output)?;
        output.write_all(self.after)
    }
}
