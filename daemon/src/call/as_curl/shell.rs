//! Quoting a curl command for each shell.

use base64::prelude::*;
use bytes::Bytes;

use crate::error::{Result, invalid};
use crate::ids;

/// Linux takes 128 KiB in one argument.
const LONGEST_BASH_ARGUMENT: usize = 100_000;
/// cmd takes 8,191 characters in one line.
const LONGEST_CMD_LINE: usize = 8191;
const LONGEST_WINDOWS_BODY: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    Bash,
    Cmd,
    /// PowerShell, from 5.1 on.
    Pwsh,
}

pub enum Word {
    Plain(String),
    Header(String),
    Body(Bytes),
}

impl<T: Into<String>> From<T> for Word {
    fn from(text: T) -> Self {
        Self::Plain(text.into())
    }
}

/// A command, with the lines that go before and after it.
#[derive(Default)]
struct Script {
    before: Vec<String>,
    command: Vec<String>,
    after: Vec<String>,
}

impl Shell {
    pub const NAMES: [(&str, Self); 3] = [("bash", Self::Bash), ("cmd", Self::Cmd), ("powershell", Self::Pwsh)];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    pub fn script(self, warning: Option<&str>, words: Vec<Word>) -> Result<String> {
        let mut script =
            Script { command: vec![if self == Self::Bash { "curl" } else { "curl.exe" }.into()], ..Script::default() };
        script
            .before
            .extend(warning.map(|warning| format!("{} {warning}", if self == Self::Cmd { "REM" } else { "#" })));
        for word in words {
            let (option, argument) = match word {
                Word::Plain(text) => (None, self.quote(&text)?),
                Word::Header(line) if self == Self::Pwsh && !self.can_pass(&line) => {
                    (Some("-H"), self.spill(line.as_bytes(), &mut script))
                }
                Word::Header(line) => (Some("-H"), self.quote(&line)?),
                Word::Body(bytes) => match str::from_utf8(&bytes)
                    .ok()
                    .filter(|text| self.can_pass(text) && text.len() <= self.longest_body())
                {
                    Some(text) => (Some("--data-raw"), self.quote(text)?),
                    None => (Some("--data-binary"), self.spill(&bytes, &mut script)),
                },
            };
            script.command.extend(option.map(str::to_owned).into_iter().chain([argument]));
        }
        let command = script.command.join(" ");
        if self == Self::Cmd && command.len() > LONGEST_CMD_LINE {
            return Err(invalid("the command is longer than cmd allows; use `shell: \"powershell\"` or \"bash\""));
        }
        Ok([script.before, vec![command], script.after].concat().join(if self == Self::Cmd { "\r\n" } else { "\n" }))
    }

    fn longest_body(self) -> usize {
        if self == Self::Bash { LONGEST_BASH_ARGUMENT } else { LONGEST_WINDOWS_BODY }
    }

    /// Whether `text` reaches curl unchanged as an argument. Windows recodes what is not ASCII, and
    /// PowerShell drops `--%` and, before 7.3, mangles quotes and drops empty arguments.
    fn can_pass(self, text: &str) -> bool {
        let is_printable = |c: char| c.is_ascii() && !c.is_ascii_control();
        match self {
            Self::Bash => text.chars().all(|c| !c.is_control() || c == '\n' || c == '\t'),
            Self::Cmd => text.chars().all(is_printable),
            Self::Pwsh => {
                !matches!(text, "" | "--%")
                    && !text.ends_with('\\')
                    && text.chars().all(|c| is_printable(c) && c != '"')
            }
        }
    }

    fn quote(self, text: &str) -> Result<String> {
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Ok(text.to_owned());
        }
        match self {
            Self::Bash if !text.contains('\0') => Ok(format!("'{}'", text.replace('\'', r"'\''"))),
            Self::Cmd if self.can_pass(text) => Ok(quote_for_cmd(text)),
            // PowerShell takes curly quotes for straight ones.
            Self::Pwsh if !text.contains('\0') => {
                let doubled =
                    text.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
                Ok(format!("'{}'", doubled.collect::<String>()))
            }
            _ => Err(invalid(format!(
                "{} cannot quote a control or non-ASCII character in this request; use another `shell`",
                self.name()
            ))),
        }
    }

    /// Gets `bytes` to curl by another way, and returns the argument that names them. Windows
    /// shells recode what goes through a pipe, so there it is a temporary file.
    fn spill(self, bytes: &[u8], script: &mut Script) -> String {
        let base64 = BASE64_STANDARD.encode(bytes);
        match self {
            Self::Bash => {
                script.command.insert(0, format!("printf %s '{base64}' | base64 -d |"));
                "@-".into()
            }
            Self::Pwsh => {
                let file = format!("$file{}", script.after.len() + 1);
                let write = match str::from_utf8(bytes)
                    .ok()
                    .filter(|text| text.bytes().all(|byte| (b' '..=b'~').contains(&byte)))
                {
                    Some(text) => format!("WriteAllText({file}, '{}')", text.replace('\'', "''")),
                    None => format!("WriteAllBytes({file}, [Convert]::FromBase64String('{base64}'))"),
                };
                script.before.push(format!("{file} = [IO.Path]::GetTempFileName(); [IO.File]::{write}"));
                script.after.push(format!("Remove-Item -LiteralPath {file}"));
                format!("\"@{file}\"")
            }
            Self::Cmd => {
                let file = ids::random::<6>(r"%TEMP%\http-mcp-");
                let lines = base64.as_bytes().chunks(4000).map(String::from_utf8_lossy);
                script.before.extend(lines.map(|line| format!(">>\"{file}.b64\" echo {line}")));
                script.before.push(format!("certutil -f -decode \"{file}.b64\" \"{file}.bin\" >nul"));
                script.after.push(format!("del \"{file}.b64\" \"{file}.bin\""));
                format!("\"@{file}.bin\"")
            }
        }
    }
}

/// Quotes twice: for the C runtime, which splits curl's arguments, and then for cmd's prompt.
fn quote_for_cmd(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut backslashes = 0;
    for c in text.chars() {
        if c == '"' {
            quoted.extend(std::iter::repeat_n('\\', backslashes + 1));
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
        quoted.push(c);
    }
    quoted.extend(std::iter::repeat_n('\\', backslashes).chain(['"']));
    if !text.contains(['"', '%', '!']) {
        return quoted;
    }
    // A caret after each `%` too spoils any variable's name, even one written as `%name:a=b%`.
    let mut after_percent = false;
    let escape = |c: char| {
        let needs_caret = std::mem::replace(&mut after_percent, c == '%') || "()%!^\"<>&|".contains(c);
        needs_caret.then_some('^').into_iter().chain([c])
    };
    quoted.chars().flat_map(escape).collect()
}
