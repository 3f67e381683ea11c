//! `approve` and `decline`, and asking the person whose own command needs approval.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use http_mcp::terminal::{defang, say};
use http_mcp_proto::results::{Decided, Failure, Rows};
use http_mcp_proto::{Command, Table};
use serde::Deserialize;

use super::ask;

#[derive(Deserialize)]
struct Pending {
    id: String,
    text: String,
}

pub fn approve(id: &str, is_sure: bool) -> Result<()> {
    let question = question_of(id)?;
    if is_sure {
        say(&question)?;
    }
    ensure!(is_sure || person_agrees(&question)?, "not approved, so it still waits; a script approves with --yes");
    decide(id, true)?;
    say("Approved. The same call, made again within ten minutes, goes once.")
}

pub fn decline(id: &str) -> Result<()> {
    decide(id, false)?;
    say("Declined.")
}

/// Runs `call`, and again whenever it needs an approval that a person at the terminal decides.
pub fn asking_here<T>(mut call: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        let outcome = call();
        let needed = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Failure>()?.approval_id.clone());
        match needed {
            Some(id) if is_at_terminal() => decide_here(&id)?,
            _ => return outcome,
        }
    }
}

pub fn is_at_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn decide_here(id: &str) -> Result<()> {
    decide(id, person_agrees(&question_of(id)?)?)
}

fn question_of(id: &str) -> Result<String> {
    let Rows::<Vec<Pending>> { rows } = ask(Command::List(Table::Approvals))?;
    rows.into_iter().find(|pending| pending.id == id).map(|pending| pending.text).with_context(|| gone(id))
}

fn person_agrees(question: &str) -> Result<bool> {
    write!(io::stderr(), "{}\n\nSend it? [y/N] ", defang(question))?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        writeln!(io::stderr())?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn decide(id: &str, approves: bool) -> Result<()> {
    let Decided { decided } = ask(Command::Decide { id: id.to_owned(), approves })?;
    ensure!(decided, gone(id));
    Ok(())
}

fn gone(id: &str) -> String {
    format!("no approval {id} is waiting: it was decided, or is over ten minutes old; `http-mcp approvals` lists them")
}
