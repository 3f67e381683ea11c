//! Two agents share one daemon, against a small site on loopback: `cargo run --example tour`.

mod agent;
mod site;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use agent::Agent;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const CONFIG: &str = r#"
[defaults]
allow_hosts = "SITE"
allow_insecure_oauth = true

[profile.shop]
base_url = "http://SITE/api"
openapi = "http://SITE/api/openapi.json"
oauth2 = { flow = "client_credentials", token_url = "http://SITE/token", client_id = "tour", client_secret = "tour-secret" }
confirm = ["DELETE *"]

[profile.tracker]
base_url = "http://SITE/mcp"
mcp = true
bearer = "tour-tracker-token"
"#;

fn main() -> Result<()> {
    let binary = binary()?;
    let home = tempfile::tempdir()?;
    let site = site::start()?;
    fs::write(home.path().join("config.toml"), CONFIG.replace("SITE", &site.to_string()))?;
    let http_mcp = |arguments: &[&str]| {
        let mut command = Command::new(&binary);
        command.args(arguments).env("HTTP_MCP_HOME", home.path()).env("HTTP_BRIEF", "1");
        command
    };
    let outcome = tour(&format!("http://{site}"), &http_mcp);
    http_mcp(&["stop"]).output()?;
    outcome
}

fn tour(site: &str, http_mcp: &dyn Fn(&[&str]) -> Command) -> Result<()> {
    let mut a = Agent::start("A", http_mcp(&[]))?;
    let mut b = Agent::start("B", http_mcp(&[]))?;
    let url = |path| format!("{site}{path}");

    println!(
        "1. An API, but not its secret. One token serves both agents, and is hidden even when the site echoes it.\n"
    );
    a.expect("http_api", json!({ "profile": "shop", "search": "who is logged in", "limit": 1 }), "GET /whoami")?;
    let whoami = json!({ "profile": "shop", "url": "/whoami" });
    a.expect("http_get", whoami.clone(), "[redacted]")?;
    b.expect("http_get", whoami, "Tokens issued: 1.")?;

    println!("\n2. Whole jobs, one call each. Three pages of a hundred items; then a sum over three URLs.\n");
    let sold_out = ".[] | select(.stock == 0) | .id";
    a.expect("http_get", json!({ "url": url("/list/1"), "max_pages": 10, "jq": sold_out }), "97\n194\n291")?;
    let sum =
        json!({ "profile": "shop", "url": "/items/{}", "each": [3, 5, 8], "slurp": true, "jq": "map(.stock) | add" });
    a.expect("http_get", sum, "\n16")?;

    println!("\n3. One login. A submits the site's form; the daemon stops; B, another process, is still logged in.\n");
    a.call("http", json!({ "action": "session_create", "session_id": "main" }))?;
    a.call("http", json!({ "url": url("/login"), "submit": "form", "form": { "user": "demo" }, "session": "main" }))?;
    http_mcp(&["stop"]).output()?;
    b.expect("http_get", json!({ "url": url("/me"), "session": "main" }), "Logged in as demo")?;

    println!("\n4. You stay in charge. Your rule holds a DELETE until you approve it.\n");
    let delete = json!({ "action": "delete", "profile": "shop", "url": "/items/8" });
    let held: Value = serde_json::from_str(&b.call("http", delete.clone())?)?;
    let id = held["approval_id"].as_str().context("the DELETE was not held")?;
    run_as_person(http_mcp(&["approve", id, "--yes"]))?;
    b.expect("http", delete, "204")?;
    run_as_person(http_mcp(&["history", "--writes"]))?;

    println!("\n5. A remote MCP server, on a token that the host never has.\n");
    Agent::start("C", http_mcp(&["connect", "tracker"]))?.expect("open_issues", json!({}), "3 issues")?;

    println!("\n6. A shared pause. The site tells A to wait a second, so B waits too.\n");
    a.expect("http_get", json!({ "url": url("/busy") }), "429")?;
    b.expect("http", json!({ "url": url("/busy"), "retry": { "max": 0 } }), "Thanks for waiting")
}

fn run_as_person(mut command: Command) -> Result<()> {
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    println!("   you → http-mcp {}", words.join(" "));
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).lines().for_each(|line| println!("       {line}"));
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
