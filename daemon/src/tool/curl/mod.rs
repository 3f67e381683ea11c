//! A pasted curl command. It is read, never run.

mod form_field;
mod interpret;
mod options;
mod piped_jq;
pub mod words;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command};
pub use interpret::{COPY_OF_STDIN, Pasted, interpret};
pub use options::{options, options_given};
pub use piped_jq::PipedJq;
use serde_json::Value;
use words::Word;

use super::arguments::ArgumentType;
use super::request_parts::decode_base64;
use crate::error::{Result, invalid, quote_start};

impl ArgumentType for Pasted {
    fn schema() -> Value {
        String::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        <String as ArgumentType>::parse(value, name)?.map(|command| parse(&command)).transpose()
    }
}

fn parse(command: &str) -> Result<Pasted> {
    let words::Pipeline { mut commands, here_document } = words::split(command)?;
    let piped = commands.pop_if(|words| words.first().is_some_and(|program| program == b"jq"));
    let piped = piped.map(|words| PipedJq::parse(&words[1..])).transpose()?;
    let is_curl = |words: &[Word]| {
        words.first().is_some_and(|program| [&b"curl"[..], b"curl.exe"].contains(&&program.to_ascii_lowercase()[..]))
    };
    let Some(mut words) = commands.pop().filter(|words| is_curl(words)) else {
        return Err(invalid(
            "`curl` must be one command that starts with curl; only a pipe to jq may follow it, so use `find` or `select` for the rest",
        ));
    };
    let mut stdin = commands.into_iter().try_fold(here_document, |input, words| produce(&words, input).map(Some))?;
    // clap takes text, so a binary body goes in as if it were piped.
    if let Some(at) = (1..words.len())
        .find(|at| stdin.is_none() && words[at - 1].starts_with(b"--data") && str::from_utf8(&words[*at]).is_err())
    {
        words[at - 1] = b"--data-binary".into();
        stdin = Some(std::mem::replace(&mut words[at], b"@-".into()));
    }
    let words = words
        .into_iter()
        .map(|word| String::from_utf8(word).map_err(|_| invalid("`curl` holds a word that is not UTF-8 text")));

    let parser =
        Command::new("curl").disable_help_flag(true).args(options()).arg(Arg::new("target").action(ArgAction::Append));
    let matches = parser.try_get_matches_from(words.collect::<Result<Vec<_>>>()?).map_err(|error| {
        let option = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        let problem = if error.kind() == ErrorKind::UnknownArgument {
            "is not understood; remove it"
        } else {
            "lacks its value, or takes none"
        };
        invalid(format!("in `curl`, the option `{}` {problem}", quote_start(&option)))
    })?;
    let mut given = options_given(&matches);
    if given.iter().any(|(name, value)| name == "output" && value != "-") {
        return Err(invalid(
            "in `curl`, `-o` is not understood; remove it, and use action `download` with `output_path`",
        ));
    }
    given.extend(matches.get_many::<String>("target").into_iter().flatten().map(|url| ("url".to_owned(), url.clone())));
    Ok(Pasted { piped, ..interpret(given, stdin)? })
}

/// What a command before curl would write: enough for `echo`, and for `as_curl`'s binary bodies.
fn produce(words: &[Word], input: Option<Vec<u8>>) -> Result<Vec<u8>> {
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    let output = match (&words[..], input) {
        ([b"printf", b"%s", text] | [b"echo", b"-n", text], None) => Some(text.to_vec()),
        ([b"echo", text], None) => Some([text, &b"\n"[..]].concat()),
        ([b"cat"], input) => input,
        ([b"base64", b"-d" | b"--decode"], Some(text)) => decode_base64(&text),
        _ => None,
    };
    output.ok_or_else(|| {
        invalid("in `curl`, only echo, cat of a here-document, printf %s and base64 -d may come before the pipe; put the data in --data-raw")
    })
}
