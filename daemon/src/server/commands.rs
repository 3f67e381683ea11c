//! The command line's requests.

use http_mcp_proto::Command;
use http_mcp_proto::results::{Done, LoggedOut, NewKey, Stopping};
use tokio::sync::oneshot;

use super::command_line::CommandLine;
use super::daemon::Daemon;
use super::transfer;
use crate::api_documents;
use crate::api_documents::probe;
use crate::call::{Access, Call, CallSource, Caller};
use crate::config::Environment;
use crate::error::{Result, invalid};
use crate::history::{CallClass, Label};
use crate::json;
use crate::reply::{Output, Reply};
use crate::tool::HTTP;

/// The command line's name in the history.
const AGENT: &str = "cli";

pub async fn answer(daemon: &Daemon, command: Command, environment: Environment, client: &mut CommandLine) -> Reply {
    let Daemon { services, admin, web, .. } = daemon;
    let source = |access| CallSource::new(Caller::new(environment, access), AGENT.into());
    let outcome = match command {
        Command::Call(arguments) => match json::parse(arguments.as_bytes()) {
            Ok(arguments) => return daemon.toolbox.call(&HTTP, arguments, source(Access::Agent)).await,
            Err(error) => Err(invalid(format!("the call is not a JSON object: {error}"))),
        },
        Command::Transfer(order) => {
            return services.run(source(Access::Person), |call| transfer::run(call, &order, client)).await;
        }
        Command::Login(profile) => {
            // A person may take minutes, and nothing should wait for that.
            let source = CallSource { class: CallClass::Listening, ..source(Access::Person) };
            return services.run(source, |call| log_in(call, &profile, client)).await;
        }
        Command::Probe(name) => {
            let probe = async |call: Call| Ok(Output::new(&probe(&call, call.profile(&name)?).await?));
            return services.run(source(Access::Person), probe).await;
        }
        Command::Forget(name) => return services.run(source(Access::Person), |call| forget(call, name)).await,
        Command::Logout(profile) => log_out(daemon, &profile).await,
        Command::Status => {
            let mut status = admin.status(web.origin());
            // The asker is no agent.
            status.clients = status.clients.saturating_sub(1);
            Ok(Output::new(&status))
        }
        Command::Stop => {
            daemon.stop.cancel();
            Ok(Output::new(&Stopping { pid: std::process::id() }))
        }
        Command::List(table) => admin.table(table).await,
        Command::History(query) => admin.history(query).await,
        Command::Decide { id, approves } => Ok(admin.decide(&id, approves)),
        Command::Cancel(id) => admin.cancel(&id).await,
        Command::CreateKey { name, scopes, ttl } => {
            admin.keys.create(name, scopes, ttl.as_deref()).await.map(|key| Output::new(&NewKey { key }))
        }
        Command::RevokeKey(name) => admin.keys.revoke(&name).await.map(|()| Output::new(&Done {})),
        Command::Open { scopes } => web.open(scopes).await.map(|opened| Output::new(&opened)),
    };
    services.redact(outcome.unwrap_or_else(Output::from)).await
}

async fn log_in(call: Call, name: &str, client: &mut CommandLine) -> Result<Output> {
    call.ticket().set_label(Label::of_tool("login"));
    let profile = call.profile(name)?;
    if profile.discovers_login() {
        api_documents::provoke_challenge(&call, &profile).await?;
    }
    let (show, prompt) = oneshot::channel();
    let login = profile.log_in(call.sender(), &call, |prompt| drop(show.send(prompt)));
    let pass_prompt_on = async {
        // A machine's login shows none.
        let Ok(prompt) = prompt.await else { return Ok(()) };
        client.send_event(call.redact(Output::new(&prompt)).await).await
    };
    tokio::try_join!(login, pass_prompt_on)?;
    Ok(Output::new(&Done {}))
}

/// Erases all that is stored for a profile, even one that config.toml describes wrongly.
async fn forget(call: Call, name: String) -> Result<Output> {
    if let Ok(profile) = call.profile(&name) {
        let _ = profile.log_out(call.sender().tokens()).await;
    }
    api_documents::forget(&call, &name).await?;
    call.forget_oauth_client(&name).await?;
    call.sender().tokens().clear(Some(name)).await?;
    Ok(Output::new(&Done {}))
}

async fn log_out(Daemon { admin, .. }: &Daemon, name: &str) -> Result<Output> {
    let forgotten = admin.profiles.get_or_make(name)?.log_out(&admin.actors.tokens).await?;
    Ok(Output::new(&LoggedOut { forgotten }))
}
