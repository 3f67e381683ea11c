//! Framing: a big-endian `u32` length, then that many bytes of bincode.

use std::io::{self, Read};

use bincode::{BorrowDecode, Encode, config};

/// The longest MCP line that a host may send: a 64 MiB body in base64, with room to spare.
pub const MAX_LINE: usize = 96 << 20;
/// The longest frame, either way.
pub const MAX_FRAME: usize = 2 * MAX_LINE;

const PREFIX: usize = size_of::<u32>();

fn format() -> impl config::Config {
    config::standard().with_limit::<MAX_FRAME>()
}

/// Appends one frame to `buffer`.
pub fn append(message: &impl Encode, buffer: &mut Vec<u8>) {
    let start = buffer.len();
    buffer.extend([0; PREFIX]);
    let length = bincode::encode_into_std_write(message, buffer, format()).expect("a vector takes any write");
    buffer[start..start + PREFIX].copy_from_slice(&u32::try_from(length).unwrap_or(u32::MAX).to_be_bytes());
}

pub fn encode(message: &impl Encode) -> Vec<u8> {
    let mut buffer = Vec::new();
    append(message, &mut buffer);
    buffer
}

/// Decodes a frame's content, without its length.
pub fn decode<'a, M: BorrowDecode<'a, ()>>(content: &'a [u8]) -> io::Result<M> {
    bincode::borrow_decode_from_slice(content, format()).map(|(message, _)| message).map_err(io::Error::other)
}

/// Reads one whole frame's content into `content`.
pub fn read(reader: &mut impl Read, content: &mut Vec<u8>) -> io::Result<()> {
    let mut prefix = [0; PREFIX];
    reader.read_exact(&mut prefix)?;
    let length = u32::from_be_bytes(prefix) as usize;
    if length > MAX_FRAME {
        return Err(io::Error::other(format!("a frame of {length} bytes is over the limit")));
    }
    content.resize(length, 0);
    reader.read_exact(content)
}
