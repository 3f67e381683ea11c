//! Two agents share one daemon, against a small site on loopback: `cargo run --example tour`.

mod agent;
mod site;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use agent::Agent;
use anyhow::{Context, Result, ensure};
use serde_json::json;

fn main() -> Result<()> {
    let (binary, home, site) = (binary()?, tempfile::tempdir()?, site::start()?);
    let config = format!(
        "[defaults]\nallow_hosts = '{site}'\nallow_insecure_oauth = true\n\n[profile.shop]\nbase_url = 'http://{site}/api'\n\
         oauth2 = {{ flow = 'client_credentials', token_url = 'http://{site}/token', client_id = 'tour', client_secret = 'tour-secret' }}"
    );
    fs::write(home.path().join("config.toml"), config)?;
    let http_mcp = || {
        let mut command = Command::new(&binary);
        command.env("HTTP_MCP_HOME", home.path());
        command
    };
    let outcome = tour(&format!("http://{site}"), &http_mcp);
    http_mcp().arg("stop").output()?;
    outcome
}

fn tour(site: &str, http_mcp: &dyn Fn() -> Command) -> Result<()> {
    let (mut a, mut b) = (Agent::start("A", http_mcp())?, Agent::start("B", http_mcp())?);
    let url = |path| format!("{site}{path}");

    println!("1. A shared login. A logs in; B, another process, names the session.\n");
    a.call(json!({ "action": "session_create", "session_id": "main" }))?;
    a.call(json!({ "action": "post", "url": url("/login"), "form": { "user": "demo" }, "session": "main" }))?;
    ensure!(b.call(json!({ "url": url("/me"), "session": "main" }))?["status"] == 200, "B is not logged in");

    println!("\n2. The daemon stops. B's next call starts another, and the login is still there.\n");
    http_mcp().arg("stop").output()?;
    ensure!(b.call(json!({ "url": url("/me"), "session": "main" }))?["status"] == 200, "the login was lost");

    println!("\n3. A shared token. It is fetched once, and hidden even when the site echoes it.\n");
    let whoami = json!({ "profile": "shop", "url": "/whoami" });
    ensure!(a.call(whoami.clone())?["body"] == b.call(whoami)?["body"], "a second token was fetched");

    println!("\n4. A shared pause. The site tells A to wait a second, so B waits too.\n");
    a.call(json!({ "url": url("/busy") }))?;
    let started = Instant::now();
    ensure!(b.call(json!({ "url": url("/busy"), "retry": { "max": 0 } }))?["status"] == 200, "B did not wait");
    println!("   B's call took {} ms, and one attempt.", started.elapsed().as_millis());

    println!("\n5. A filtered read. Three pages of a hundred items, in one call.\n");
    let found = a.call(json!({ "url": url("/items/1"), "max_pages": 10, "jq": ".[] | select(.stock == 0) | .id" }))?;
    ensure!(found["complete"] == true, "a page is missing");
    println!("   The site sent {} bytes; the model reads {}.", found["content_length"], found.to_string().len());
    Ok(())
}

/// Cargo builds an example without its package's binary, so we ask for that too.
fn binary() -> Result<PathBuf> {
    if let Some(chosen) = env::var_os("HTTP_MCP_BIN") {
        return Ok(std::path::absolute(chosen)?);
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--bin", "http-mcp", "--example", "tour"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // What `cargo run` set for us would look like a change to some dependencies' build scripts.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    ensure!(cargo.status()?.success(), "http-mcp did not build");
    let own = env::current_exe()?;
    Ok(own.parent().and_then(Path::parent).context("the example is outside cargo's target folder")?.join("http-mcp"))
}
