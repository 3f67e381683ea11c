//! Values as compact JSON.

use std::fmt;
use std::io::{self, Write};

use super::Value;

/// As in jq.
const DEEPEST: usize = 10_000;

impl Value {
    pub fn write_json(&self, out: &mut Vec<u8>) -> io::Result<()> {
        self.write_at(0, out)
    }

    fn write_at(&self, depth: usize, out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            _ if depth > DEEPEST => out.write_all(b"<skipped: too deep>"),
            Self::Null => out.write_all(b"null"),
            Self::Bool(truth) => write!(out, "{truth}"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => Ok(serde_json::to_writer(out, text.as_str())?),
            Self::Array(items) => write_list(out, *b"[]", items.iter(), |item, out| item.write_at(depth + 1, out)),
            Self::Object(object) => write_list(out, *b"{}", object.iter(), |(key, value), out| {
                serde_json::to_writer(&mut *out, key.as_str())?;
                out.push(b':');
                value.write_at(depth + 1, out)
            }),
        }
    }
}

fn write_list<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    members: impl Iterator<Item = T>,
    write: impl Fn(T, &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    out.push(open);
    for (index, member) in members.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(member, out)?;
    }
    out.write_all(&[close])
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut json = Vec::new();
        self.write_json(&mut json).map_err(|_| fmt::Error)?;
        out.write_str(&String::from_utf8_lossy(&json))
    }
}
