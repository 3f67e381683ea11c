//! Showing a web page to the person.

use std::process::{Command, Stdio};
use std::{env, io, thread};

/// The program that the user has named for it.
pub fn chosen() -> Option<String> {
    env::var("BROWSER").ok().filter(|program| !program.trim().is_empty())
}

/// A provider chooses its own URL, so only a web address is handed on, and never to a shell.
pub fn open(url: &str) -> io::Result<()> {
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return Err(io::Error::other("it is no web address"));
    }
    let Some(written) = chosen() else { return open::that_detached(url) };
    // A path may hold spaces; otherwise they part a program from its arguments, of which `%s` is the URL.
    let is_path = std::path::Path::new(&written).is_file();
    let words: Vec<&str> = if is_path { vec![&written] } else { written.split_whitespace().collect() };
    let mut command = Command::new(words[0]);
    command.args(words[1..].iter().map(|word| word.replace("%s", url)));
    command.args((!words[1..].iter().any(|word| word.contains("%s"))).then_some(url));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    thread::spawn(move || child.wait());
    Ok(())
}
