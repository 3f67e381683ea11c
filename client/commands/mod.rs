//! The commands for people. Those that are one question to the daemon are here.

mod body;
pub mod daemon;
pub mod doctor;
mod files;
pub mod install;
pub mod request;
pub mod service;
pub mod tables;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use http_mcp::connection::{self, Connection};
use http_mcp::terminal::{self, say};
use http_mcp_proto::{Command, FromDaemon, Home};
use serde_json::Value;

fn connect() -> Result<Connection> {
    Connection::open(&Home::locate()?, &connection::hello())
}

fn ask(command: Command) -> Result<Value> {
    connect()?.ask(command, |_| Ok(()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn call(json: String) -> Result<ExitCode> {
    let json = if json == "-" { io::read_to_string(io::stdin())? } else { json };
    let (failed, result) =
        connect()?.exchange(Command::Call(json.trim_start_matches('\u{feff}').to_owned()), |_| Ok(()))?;
    terminal::show_json(&result)?;
    Ok(ExitCode::from(u8::from(failed)))
}

pub fn cancel(id: String) -> Result<()> {
    say(if ask(Command::Cancel(id))?["cancelled"] == true { "Cancelled." } else { "It had already ended." })
}

pub fn login(profile: String) -> Result<()> {
    connect()?.ask(Command::Login(profile.clone()), |message| {
        let FromDaemon::Event(prompt) = message else { return Ok(()) };
        let prompt: Value = serde_json::from_str(prompt)?;
        say(format_args!("To log in, open\n\n    {}\n", text(&prompt["url"])))?;
        if let Some(code) = prompt["user_code"].as_str() {
            say(format_args!("and enter the code {code}"))?;
        }
        browse(text(&prompt["url"]));
        Ok(())
    })?;
    say(format_args!("Profile {profile} is logged in."))
}

pub fn logout(profile: String) -> Result<()> {
    let was_logged_in = ask(Command::Logout(profile.clone()))?["forgotten"] == true;
    say(format_args!("Profile {profile} {}.", if was_logged_in { "is logged out" } else { "was not logged in" }))
}

pub fn create_key(name: String, scopes: Vec<String>, ttl: Option<String>) -> Result<()> {
    say(text(&ask(Command::CreateKey { name, scopes: trimmed(scopes), ttl })?["key"]))
}

pub fn revoke_key(name: String) -> Result<()> {
    ask(Command::RevokeKey(name))?;
    say("Revoked.")
}

/// The key travels in the fragment, which a browser sends to no server.
pub fn open(path: &str, scopes: Vec<String>) -> Result<()> {
    let opened = ask(Command::Open { scopes: trimmed(scopes) })?;
    let url = format!("{}/{}#key={}", text(&opened["origin"]), path.trim_start_matches('/'), text(&opened["key"]));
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
