//! `add` and `remove`: a profile, with its secret's file.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::{fs, slice};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use http_mcp::terminal::say;
use http_mcp_daemon::check_base_url;
use http_mcp_proto::results::{ApiKind, Done, Probed, Tried};
use http_mcp_proto::{Command, Home, os};
use toml_edit::{InlineTable, Item, Table, Value, value};

use super::ask;
use super::config_file::{self, ignore_missing, read};

#[derive(Args)]
pub struct NewProfile {
    /// The name that agents use
    name: String,
    /// The API's base URL; the secret is sent only there and below
    url: String,
    /// Ask for a bearer token
    #[arg(long, group = "credential")]
    bearer: bool,
    /// Ask for this header's value
    #[arg(long, value_name = "NAME", group = "credential")]
    header: Option<String>,
    /// Ask for this query parameter's value
    #[arg(long, value_name = "NAME", group = "credential")]
    query: Option<String>,
    /// Ask for this user's password, for Basic authentication
    #[arg(long, value_name = "USER", group = "credential")]
    basic: Option<String>,
    /// Ask for this user's password, for Digest authentication
    #[arg(long, value_name = "USER", group = "credential")]
    digest: Option<String>,
    /// The API's document, if it is not in a usual place
    #[arg(long, value_name = "URL_OR_FILE", group = "kind")]
    openapi: Option<String>,
    /// It is a GraphQL endpoint
    #[arg(long, group = "kind")]
    graphql: bool,
    /// It is an MCP server
    #[arg(long, group = "kind")]
    mcp: bool,
    /// A line that tells agents what it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

pub fn add(new: NewProfile) -> Result<()> {
    let name = &new.name;
    let is_plain = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_');
    ensure!(!name.is_empty() && name.chars().all(is_plain), "a profile's name may hold letters, digits, - and _");
    check_base_url(new.url.trim()).map_err(anyhow::Error::msg)?;
    let config = Home::locate()?.config();
    let is_taken = read(&config)?.get("profile").is_some_and(|profiles| profiles.get(name).is_some());
    ensure!(!is_taken, "there already is a profile {name}; `http-mcp remove {name}` makes room");

    let mut profile = new.to_table()?;
    let credential = new.credential();
    if let Some((key, written)) = &credential {
        save_secret(&secret_file(&config, name), &ask_for_secret()?)?;
        profile[*key] = value(written.clone());
    }
    config_file::add_profile(&config, name, profile)?;
    say(format_args!("Added profile {name} to {}.", config.display()))?;

    let kept = || format!("the profile is kept; mend it in config.toml, or run `http-mcp remove {name}`");
    let probed: Probed = ask(Command::Probe(name.clone())).with_context(kept)?;
    config_file::change_profile(&config, name, |profile| note_findings(profile, &probed))?;
    say(findings(&probed))?;
    match credential {
        Some(_) => say(verdict(&probed.tried).with_context(kept)?),
        None => Ok(()),
    }
}

/// Empty if config.toml keeps it elsewhere, as a secret.
pub fn url_of_mcp_server(name: &str) -> Result<String> {
    ensure!(!name.contains("://"), "give a profile's name; `http-mcp add NAME {name}` makes one");
    let document = read(&Home::locate()?.config())?;
    let profile = document.get("profile").and_then(|profiles| profiles.get(name));
    let profile = profile
        .with_context(|| format!("config.toml has no profile {name}; make it with `http-mcp add {name} URL`"))?;
    let is_mcp = profile.get("mcp").and_then(|it| it.as_bool()) == Some(true);
    ensure!(is_mcp, "profile {name} is no MCP server's: agents reach it through `http`, with no entry of its own");
    Ok(profile.get("base_url").and_then(|it| it.as_str()).unwrap_or_default().to_owned())
}

pub fn remove(name: &str) -> Result<()> {
    let config = Home::locate()?.config();
    let document = read(&config)?;
    let exists = document.get("profile").is_some_and(|profiles| profiles.get(name).is_some());
    ensure!(exists, "{} has no profile {name}", config.display());
    ask::<Done>(Command::Forget(name.to_owned()))?;
    config_file::remove_profile(&config, name)?;
    // Only a file that `add` made for it, and that nothing else has come to use.
    let quoted = format!("\"{}\"", secret_name(name));
    if document.to_string().contains(&quoted) && !read(&config)?.to_string().contains(&secret_name(name)) {
        fs::remove_file(secret_file(&config, name)).or_else(ignore_missing)?;
    }
    say(format_args!("Removed profile {name}."))
}

impl NewProfile {
    fn to_table(&self) -> Result<Table> {
        let mut table = Table::new();
        table["base_url"] = value(self.url.trim());
        table["confirm"] = value(toml_edit::Array::from_iter(["DELETE *"]));
        if let Some(description) = &self.description {
            table["description"] = value(description);
        }
        if let Some(openapi) = &self.openapi {
            let file = || std::path::absolute(openapi).map(|path| path.display().to_string());
            table["openapi"] = value(if openapi.contains("://") { openapi.clone() } else { file()? });
        }
        for (key, _) in [("graphql", self.graphql), ("mcp", self.mcp)].into_iter().filter(|(_, is_so)| *is_so) {
            table[key] = value(true);
        }
        Ok(table)
    }

    /// The key that it goes under, and its value there.
    fn credential(&self) -> Option<(&'static str, Value)> {
        let table = |pairs: &[(&str, Value)]| Value::from(pairs.iter().cloned().collect::<InlineTable>());
        let secret = table(&[("file", secret_name(&self.name).into())]);
        let account = |user: &str| table(&[("user", user.into()), ("password", secret.clone())]);
        let named = |name: &str| table(slice::from_ref(&(name, secret.clone())));
        match self {
            Self { header: Some(name), .. } => Some(("headers", named(name))),
            Self { query: Some(name), .. } => Some(("query", named(name))),
            Self { basic: Some(user), .. } => Some(("basic_auth", account(user))),
            Self { digest: Some(user), .. } => Some(("digest_auth", account(user))),
            _ => self.bearer.then(|| ("bearer", secret.clone())),
        }
    }
}

fn ask_for_secret() -> Result<String> {
    let typed = match io::stdin().is_terminal() {
        true => rpassword::prompt_password("Secret (not shown): ")?,
        false => io::read_to_string(io::stdin()).context("the secret on standard input is not UTF-8 text")?,
    };
    let secret = typed.trim_start_matches('\u{feff}').trim();
    ensure!(!secret.is_empty(), "no secret was given, so nothing was added; type it, or pipe it to standard input");
    ensure!(!secret.contains(char::is_control), "the secret must be one line of text, so nothing was added");
    Ok(secret.to_owned())
}

fn secret_name(profile: &str) -> String {
    format!("{profile}.secret")
}

fn secret_file(config: &Path, profile: &str) -> PathBuf {
    config.with_file_name(secret_name(profile))
}

fn save_secret(path: &Path, secret: &str) -> Result<()> {
    let save = || {
        path.parent().filter(|folder| !folder.exists()).map_or(Ok(()), os::make_private_folder)?;
        let mut file = os::private_file().write(true).create_new(true).open(path)?;
        writeln!(file, "{secret}").and_then(|()| file.sync_all())
    };
    save().with_context(|| format!("cannot make {}, so nothing was added", path.display()))
}

fn note_findings(profile: &mut Item, probed: &Probed) {
    match (probed.kind, &probed.openapi) {
        (Some(ApiKind::Graphql), _) => profile["graphql"] = value(true),
        (Some(ApiKind::Mcp), _) => profile["mcp"] = value(true),
        (_, Some(url)) => profile["openapi"] = value(url),
        _ => {}
    }
}

fn findings(probed: &Probed) -> String {
    let title = probed.title.as_deref().unwrap_or_default();
    match probed.kind {
        Some(ApiKind::Openapi) => format!("Found an OpenAPI document for {title}."),
        Some(ApiKind::Graphql) => "Found a GraphQL endpoint.".into(),
        Some(ApiKind::Mcp) => "Found an MCP server; `http-mcp install HOST NAME` gives it to a host.".into(),
        None => "Found no OpenAPI document, GraphQL endpoint or MCP server there. Requests work without one; \
                 for `http_api`, set `openapi` in the profile."
            .into(),
    }
}

fn verdict(Tried { url, status, status_without }: &Tried) -> Result<String> {
    Ok(match (status, status_without) {
        (401, _) => bail!("the server refused the credential: {url} answered 401"),
        (_, Some(401 | 403 | 404)) => {
            format!("The credential works: {url} answered {status} with it, and refused without.")
        }
        _ => format!("The credential was sent, but {url} answered {status}, which does not show whether it works."),
    })
}
