//! Where a response's body goes: to a pipe or file byte for byte, to a terminal as safe text.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use encoding_rs::{Decoder, Encoding, UTF_8};
use http_mcp::terminal;
use http_mcp_proto::results::Head;

/// JSON is held back to be indented, up to this size.
const MOST_HELD: usize = 4 << 20;

pub enum BodyWriter {
    Pipe,
    /// Opened when the body begins, so that a failed request leaves an older file alone.
    File(PathBuf, Option<File>),
    Terminal {
        decoder: Decoder,
        held_json: Option<String>,
        ends_line: bool,
    },
}

impl BodyWriter {
    pub fn new(path: Option<&str>) -> Self {
        match path {
            Some(path) => Self::File(path.into(), None),
            None if terminal::is_interactive() => {
                Self::Terminal { decoder: UTF_8.new_decoder(), held_json: None, ends_line: true }
            }
            None => Self::Pipe,
        }
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal { .. })
    }

    pub fn is_stdout(&self) -> bool {
        !matches!(self, Self::File(..))
    }

    pub fn open(&mut self) -> Result<()> {
        if let Self::File(path, file) = self {
            *file = Some(File::create(&*path).with_context(|| format!("cannot write {}", path.display()))?);
        }
        Ok(())
    }

    pub fn begin(&mut self, head: &Head, shows_head: bool) -> Result<()> {
        self.open()?;
        if shows_head {
            self.write(head_lines(head).as_bytes())?;
        }
        if let Self::Terminal { decoder, held_json, .. } = self {
            let content_type = head.content_type.as_deref().unwrap_or_default().to_ascii_lowercase();
            let charset = content_type
                .split_once("charset=")
                .and_then(|(_, label)| Encoding::for_label(label.trim_matches('"').as_bytes()));
            *decoder = charset.unwrap_or(UTF_8).new_decoder();
            *held_json = content_type
                .split(';')
                .next()
                .is_some_and(|it| it.ends_with("/json") || it.ends_with("+json"))
                .then(String::new);
        }
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Pipe => print(bytes),
            Self::File(path, file) => file
                .as_mut()
                .map_or(Ok(()), |file| file.write_all(bytes))
                .with_context(|| format!("cannot write {}", path.display())),
            Self::Terminal { decoder, held_json, ends_line } => {
                let mut decoded = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
                let _ = decoder.decode_to_string(bytes, &mut decoded, false);
                if decoded.contains('\0') {
                    bail!("the body is binary, so it is not shown; save it with -o FILE, or pipe it");
                }
                if let Some(held) = held_json {
                    *held += &decoded;
                    decoded = held_json.take_if(|held| held.len() > MOST_HELD).unwrap_or_default();
                }
                *ends_line = decoded.ends_with('\n') || (decoded.is_empty() && *ends_line);
                print(terminal::defang(&decoded).as_bytes())
            }
        }
    }

    /// A filter's outputs, each a line of JSON.
    pub fn write_lines(&mut self, lines: &str) -> Result<()> {
        if self.is_terminal() {
            return lines.lines().try_for_each(terminal::show_json);
        }
        self.write(lines.as_bytes())?;
        self.write(if lines.is_empty() || lines.ends_with('\n') { b"" } else { b"\n" })
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Terminal { held_json: Some(json), .. } if !json.is_empty() => terminal::show_json(json.trim_end()),
            Self::Terminal { ends_line: false, .. } => print(b"\n"),
            _ => Ok(()),
        }
    }
}

/// At once, since the body may be a stream that somebody is watching.
fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    Ok(stdout.write_all(bytes).and_then(|()| stdout.flush())?)
}

/// The status line and headers, as curl shows them.
pub fn head_lines(head: &Head) -> String {
    let version = head.version.as_deref().unwrap_or("HTTP/1.1");
    let mut lines = format!("{version} {} {}\r\n", head.status, head.status_text);
    for (name, values) in &head.headers {
        lines.extend(values.as_str().unwrap_or_default().split('\n').map(|value| format!("{name}: {value}\r\n")));
    }
    lines + "\r\n"
}
