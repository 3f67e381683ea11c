//! The command line: what it accepts, and which code runs for each command.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use http_mcp_daemon::Mode;
use http_mcp_proto::{Table, Version, launch};

use crate::commands::install::Host;
use crate::commands::request::{self, Download, Request};
use crate::commands::{self, approvals, connect, daemon, doctor, history, install, profiles, service, tables};

const EXAMPLES: &str = "\
Run with no command by an MCP host, it is that host's stdio server.

Examples:
  http-mcp install claude-code
  http-mcp get https://example.com/
  http-mcp post https://api.example.com/items --json '{\"name\":\"lamp\"}'
  http-mcp get /user/repos --profile github --jq '.[].name'
  http-mcp download https://example.com/big.iso -o big.iso
  http-mcp call '{\"url\":\"https://example.com/\",\"format\":\"markdown\"}'";

/// curl for AI agents: one HTTP client that every agent on this machine shares
#[derive(Parser)]
#[command(name = "http-mcp", after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Register with an MCP host
    Install {
        host: Host,
        /// Register this remote MCP server's profile, by way of `connect`
        name: Option<String>,
        /// Show the entry and change nothing
        #[arg(long)]
        print: bool,
    },
    /// Be a stdio MCP server that stands for a remote one
    Connect(connect::Connect),
    /// Add a profile: an API, and a secret that agents use but never see
    Add(profiles::NewProfile),
    /// Remove a profile, with its secret and its login
    Remove { name: String },
    /// Send a GET; takes curl's usual options
    Get(Request),
    /// Send a POST
    Post(Request),
    /// Send a PUT
    Put(Request),
    /// Send a PATCH
    Patch(Request),
    /// Send a DELETE
    Delete(Request),
    /// Send a HEAD
    Head(Request),
    /// Send a request whose method comes from its options, as with curl
    Request(Request),
    /// Save a URL to a file, which appears only when whole
    Download(Download),
    /// Make one call of the `http` tool, as an agent would
    Call {
        /// The arguments as a JSON object, or - for standard input
        json: String,
    },
    /// List the cookie sessions
    Sessions(Listing),
    /// List the cached OAuth2 tokens
    Tokens(Listing),
    /// List the profiles of config.toml
    Profiles(Listing),
    /// List the background jobs
    Jobs(Listing),
    /// Search the last 10,000 calls, or show one
    History(history::Search),
    /// List the requests that wait for your approval
    Approvals(Listing),
    /// Show a waiting request, and ask whether it may go
    Approve {
        id: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Refuse a waiting request
    Decline { id: String },
    /// Cancel a background job
    Cancel { id: String },
    /// Log a profile in, by OAuth2 or by its site's form
    Login { profile: String },
    /// Forget a profile's login
    Logout { profile: String },
    /// Manage the keys of the web listener
    #[command(subcommand)]
    Key(Key),
    /// Open the console, or your own app, in a browser with a short-lived key
    Open {
        #[arg(default_value = "/console/")]
        path: String,
        /// The key's scopes
        #[arg(long, value_name = "SCOPE,…", value_delimiter = ',', default_value = "console")]
        allow: Vec<String>,
    },
    /// Report on the daemon; exit 3 if none runs
    Status(Listing),
    /// Let running calls finish, then stop the daemon
    Stop,
    /// Run the daemon in the foreground
    Daemon {
        /// Run under a service manager, in place of any daemon that was started on demand
        #[arg(long)]
        managed: bool,
        #[arg(long, hide = true)]
        detach: bool,
        #[arg(long, hide = true)]
        on_demand: bool,
    },
    /// Have systemd or launchd run the daemon
    #[command(subcommand)]
    Service(Service),
    /// Check the config, socket, database and permissions
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Worker,
}

#[derive(Args)]
struct Listing {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Key {
    /// Make a key and print it, this once
    Create {
        name: String,
        /// Any of mcp, console and relay:PROFILE
        #[arg(long, value_name = "SCOPE,…", value_delimiter = ',', required = true)]
        allow: Vec<String>,
        /// How long it lasts, such as 8h or 90d [default: until revoked]
        #[arg(long)]
        ttl: Option<String>,
    },
    /// List the keys' names and scopes
    List(Listing),
    /// End a key, and the relayed streams that are open under it
    Revoke { name: String },
}

#[derive(Subcommand)]
enum Service {
    /// Write the user's units or agent, and start them
    Install {
        /// Show the files and change nothing
        #[arg(long)]
        print: bool,
    },
    /// Stop and remove them
    Uninstall,
}

pub fn run() -> Result<ExitCode> {
    let mut parser = Cli::command().version(Version::current().to_string());
    let Some(command) = Cli::from_arg_matches(&parser.get_matches_mut())?.command else {
        parser.print_help()?;
        return Ok(ExitCode::SUCCESS);
    };
    match command {
        Command::Call { json } => return commands::call(json),
        Command::Status(Listing { json }) => return daemon::status(json),
        Command::Doctor => return doctor::run(),

        Command::Get(request) => request::send(Some("get"), request)?,
        Command::Post(request) => request::send(Some("post"), request)?,
        Command::Put(request) => request::send(Some("put"), request)?,
        Command::Patch(request) => request::send(Some("patch"), request)?,
        Command::Delete(request) => request::send(Some("delete"), request)?,
        Command::Head(request) => request::send(Some("head"), request)?,
        Command::Request(request) => request::send(None, request)?,
        Command::Download(download) => request::download(download)?,

        Command::Sessions(Listing { json }) => tables::show(Table::Sessions, json)?,
        Command::Tokens(Listing { json }) => tables::show(Table::Tokens, json)?,
        Command::Profiles(Listing { json }) => tables::show(Table::Profiles, json)?,
        Command::Jobs(Listing { json }) => tables::show(Table::Jobs, json)?,
        Command::History(search) => history::run(search)?,
        Command::Approvals(Listing { json }) => tables::show(Table::Approvals, json)?,
        Command::Approve { id, yes } => approvals::approve(&id, yes)?,
        Command::Decline { id } => approvals::decline(&id)?,
        Command::Key(Key::List(Listing { json })) => tables::show(Table::Keys, json)?,

        Command::Add(profile) => profiles::add(profile)?,
        Command::Remove { name } => profiles::remove(&name)?,
        Command::Cancel { id } => commands::cancel(id)?,
        Command::Login { profile } => commands::login(profile)?,
        Command::Logout { profile } => commands::logout(profile)?,
        Command::Key(Key::Create { name, allow, ttl }) => commands::create_key(name, allow, ttl)?,
        Command::Key(Key::Revoke { name }) => commands::revoke_key(name)?,
        Command::Open { path, allow } => commands::open(&path, allow)?,

        Command::Connect(remote) => connect::run(remote)?,
        Command::Install { host, name, print } => install::run(host, name, print)?,
        Command::Service(Service::Install { print }) => service::install(print)?,
        Command::Service(Service::Uninstall) => service::uninstall()?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut parser, "http-mcp", &mut script);
            io::Write::write_all(&mut io::stdout(), &script)?;
        }

        Command::Stop => daemon::stop()?,
        Command::Daemon { detach: true, .. } => launch::detach()?,
        Command::Daemon { on_demand: true, .. } => on_deep_stack(|| http_mcp_daemon::run(Mode::OnDemand))?,
        Command::Daemon { managed, .. } => {
            on_deep_stack(move || http_mcp_daemon::run(if managed { Mode::Managed } else { Mode::Foreground }))?
        }
        Command::Worker => on_deep_stack(http_mcp_daemon::run_worker)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Windows gives the main thread 1 MiB, where the others give it 8.
fn on_deep_stack<E>(run: impl FnOnce() -> Result<(), E> + Send + 'static) -> Result<()>
where
    E: std::error::Error + Send + Sync + 'static,
{
    if cfg!(unix) {
        return Ok(run()?);
    }
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run)?;
    Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}
