//! The commands for people. Those that are one question to the daemon are here.

pub mod approvals;
mod body;
mod config_file;
pub mod connect;
pub mod daemon;
pub mod doctor;
mod errand;
mod files;
pub mod history;
pub mod install;
mod lasting_binary;
pub mod profiles;
pub mod request;
pub mod service;
pub mod tables;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use http_mcp::connection::{self, Connection};
use http_mcp::terminal::{self, say};
use http_mcp_proto::results::{Cancelled, Done, Failure, LoggedOut, LoginPrompt, NewKey, Opened};
use http_mcp_proto::{Command, FromDaemon, Home};
use serde::de::DeserializeOwned;

fn connect() -> Result<Connection> {
    Connection::open(&Home::locate()?, &connection::hello())
}

fn ask<T: DeserializeOwned>(command: Command) -> Result<T> {
    Connection::open_to_current(&Home::locate()?, &connection::hello())?.ask(command, |_| Ok(()))
}

pub fn call(json: String) -> Result<ExitCode> {
    let json = if json == "-" { io::read_to_string(io::stdin())? } else { json };
    let (failed, result) = loop {
        let call = Command::Call(json.trim_start_matches('\u{feff}').to_owned());
        let (failed, result) = connect()?.exchange(call, |_| Ok(()))?;
        match serde_json::from_str(&result) {
            Ok(Failure { approval_id: Some(id), .. }) if approvals::is_at_terminal() => approvals::decide_here(&id)?,
            _ => break (failed, result),
        }
    };
    terminal::show_json(&result)?;
    Ok(ExitCode::from(u8::from(failed)))
}

pub fn cancel(id: String) -> Result<()> {
    let Cancelled { cancelled } = ask(Command::Cancel(id))?;
    say(if cancelled { "Cancelled." } else { "It had already ended." })
}

pub fn login(profile: String) -> Result<()> {
    connect()?.ask::<Done>(Command::Login(profile.clone()), |message| {
        let FromDaemon::Event(prompt) = message else { return Ok(()) };
        let LoginPrompt { url, user_code } = serde_json::from_str(prompt)?;
        say(format_args!("To log in, open\n\n    {url}\n"))?;
        if let Some(code) = user_code {
            say(format_args!("and enter the code {code}"))?;
        }
        match http_mcp::browser::chosen() {
            Some(_) => http_mcp::browser::open(&url).unwrap_or_else(terminal::complain),
            None => browse(&url),
        }
        Ok(())
    })?;
    say(format_args!("Profile {profile} is logged in."))
}

pub fn logout(profile: String) -> Result<()> {
    let LoggedOut { forgotten: was_logged_in } = ask(Command::Logout(profile.clone()))?;
    say(format_args!("Profile {profile} {}.", if was_logged_in { "is logged out" } else { "was not logged in" }))
}

pub fn create_key(name: String, scopes: Vec<String>, ttl: Option<String>) -> Result<()> {
    let NewKey { key } = ask(Command::CreateKey { name, scopes: trimmed(scopes), ttl })?;
    say(key)
}

pub fn revoke_key(name: String) -> Result<()> {
    ask::<Done>(Command::RevokeKey(name))?;
    say("Revoked.")
}

/// The key travels in the fragment, which a browser sends to no server.
pub fn open(path: &str, scopes: Vec<String>) -> Result<()> {
    let Opened { origin, key } = ask(Command::Open { scopes: trimmed(scopes) })?;
    let url = format!("{origin}/{}#key={key}", path.trim_start_matches('/'));
    say(&url)?;
    browse(&url);
    Ok(())
}

fn trimmed(scopes: Vec<String>) -> Vec<String> {
    scopes.iter().map(|scope| scope.trim().to_owned()).collect()
}

/// A provider chooses its own URL, so only a web address is handed to the desktop.
fn browse(url: &str) {
    if terminal::is_interactive() && (url.starts_with("https://") || url.starts_with("http://")) {
        let _ = files::open_in_browser(url);
    }
}
