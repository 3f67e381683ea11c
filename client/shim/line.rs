//! A line for the host. If it is a tool's result, its text is yet to be escaped.

use std::io::{self, Write};

use http_mcp_proto::escape::{ONCE, TWICE};

#[derive(Clone, Copy, Default)]
pub struct Line<'a> {
    pub around_text: [&'a [u8]; 2],
    pub around_body: [&'a [u8]; 2],
    pub body: &'a [u8],
}

impl<'a> From<&'a [u8]> for Line<'a> {
    fn from(whole: &'a [u8]) -> Self {
        Self { around_text: [whole, &[]], ..Self::default() }
    }
}

impl Line<'_> {
    #[cfg(target_os = "linux")]
    pub fn least_length(self) -> usize {
        [self.around_text, self.around_body].iter().flatten().chain([&self.body]).map(|part| part.len()).sum()
    }

    /// The host reads the start of a long line while the rest is being escaped.
    pub fn write_to(self, output: &mut impl Write) -> io::Result<()> {
        output.write_all(self.around_text[0])?;
        ONCE.write(self.around_body[0], output)?;
        TWICE.write(self.body, output)?;
        ONCE.write(self.around_body[1], output)?;
        output.write_all(self.around_text[1])
    }
}
