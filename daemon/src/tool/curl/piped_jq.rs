//! The `| jq …` that a pasted command may end in.

use super::words::Word;
use crate::error::{Result, invalid, quote_start};

pub struct PipedJq {
    pub program: String,
    pub is_raw: bool,
    pub slurps: bool,
}

impl PipedJq {
    /// `arguments` are the words after `jq`.
    pub fn parse(arguments: &[Word]) -> Result<Self> {
        let mut piped = Self { program: String::new(), is_raw: false, slurps: false };
        for word in arguments.iter().map(|word| String::from_utf8_lossy(word)) {
            let letters = match &*word {
                "--raw-output" => "r",
                "--compact-output" => "c",
                "--slurp" => "s",
                _ if let Some(letters) = word.strip_prefix('-') => letters,
                _ if piped.program.is_empty() => {
                    piped.program = word.into_owned();
                    continue;
                }
                _ => return Err(invalid("in `curl`, jq takes one program and no file; check its quotes")),
            };
            if !letters.chars().all(|letter| "rcsMC".contains(letter)) {
                return Err(invalid(format!(
                    "in `curl`, jq's option `{}` is not understood; only -r, -c and -s are",
                    quote_start(&word)
                )));
            }
            piped.is_raw |= letters.contains('r');
            piped.slurps |= letters.contains('s');
        }
        if piped.program.is_empty() {
            piped.program.push('.');
        }
        Ok(piped)
    }
}
