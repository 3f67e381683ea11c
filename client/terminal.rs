//! Writing for people. On a terminal, other people's text stays text.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use colored_json::ColorMode;
use serde_json::Value;

pub fn is_interactive() -> bool {
    io::stdout().is_terminal()
}

/// Spells out every character that a terminal would obey, but for line breaks and tabs.
pub fn defang(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            '\n' | '\t' => safe.push(c),
            '\r' if characters.peek() == Some(&'\n') => {}
            _ if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => {
                safe += &format!("\\u{:04x}", c as u32)
            }
            _ => safe.push(c),
        }
    }
    safe
}

pub fn complain(message: impl Display) {
    let _ = writeln!(io::stderr(), "http-mcp: {}", defang(&message.to_string()));
}

pub fn say(message: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", defang(&message.to_string()))?)
}

/// One JSON text: as it is when piped; indented and coloured on a terminal.
pub fn show_json(json: &str) -> Result<()> {
    let shown = if is_interactive() { pretty(json).unwrap_or_else(|| defang(json)) } else { json.to_owned() };
    Ok(writeln!(io::stdout(), "{shown}")?)
}

/// `None` for what is not JSON, or holds a number that parsing would round.
pub fn pretty(json: &str) -> Option<String> {
    const EXACT_DIGITS: usize = 19;
    let has_long_number = json
        .split('"')
        .step_by(2)
        .flat_map(|bare| bare.split(|c: char| !c.is_ascii_digit()))
        .any(|digits| digits.len() > EXACT_DIGITS);
    let value: Value = serde_json::from_str(json).ok().filter(|_| !has_long_number)?;
    let mode =
        if std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty()) { ColorMode::Off } else { ColorMode::On };
    // JSON escapes the escape character, so each one left is our own colouring.
    let coloured = colored_json::to_colored_json(&value, mode).ok()?;
    Some(coloured.split('\x1b').map(defang).collect::<Vec<_>>().join("\x1b"))
}
