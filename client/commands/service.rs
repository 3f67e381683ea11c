//! `service install` and `service uninstall`: the systemd user units, or the launchd agent.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use http_mcp::terminal::say;
use http_mcp_proto::Home;

use super::lasting_binary::LastingBinary;
use super::{daemon, files};

const SOCKET: &str = "http-mcp.socket";
const SERVICE: &str = "http-mcp.service";

pub fn install(only_print: bool) -> Result<()> {
    let home = Home::locate()?;
    let binary = LastingBinary::locate()?;
    let units = units(&binary)?;
    binary.keep()?;
    if only_print {
        return units.iter().try_for_each(|(path, content)| say(format_args!("# {}\n{content}", path.display())));
    }
    for (path, content) in &units {
        files::replace(path, content.as_bytes())?;
        say(format_args!("Wrote {}", path.display()))?;
    }
    if cfg!(target_os = "macos") {
        let plist = units[0].0.to_string_lossy();
        let _ = manage("launchctl", &["unload", &plist]);
        manage("launchctl", &["load", "-w", &plist])?;
    } else {
        manage("systemctl", &["--user", "daemon-reload"])?;
        // The socket's path is about to be systemd's.
        daemon::stop_and_wait(&home)?;
        manage("systemctl", &["--user", "enable", "--now", SOCKET, SERVICE])?;
    }
    say("The daemon now runs as a service.")
}

pub fn uninstall() -> Result<()> {
    let units = units(&LastingBinary::locate()?)?;
    if !units.iter().any(|(path, _)| path.exists()) {
        return say("No service was installed.");
    }
    let stopped = if cfg!(target_os = "macos") {
        manage("launchctl", &["unload", &units[0].0.to_string_lossy()])
    } else {
        manage("systemctl", &["--user", "disable", "--now", SOCKET, SERVICE])
    };
    for (path, _) in &units {
        match fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => bail!("cannot remove {}: {error}", path.display()),
            _ => say(format_args!("Removed {}", path.display()))?,
        }
    }
    stopped?;
    say("From now on, the first call starts the daemon.")
}

/// Each file's place, and the shipped text with this installation's paths in it.
fn units(binary: &LastingBinary) -> Result<Vec<(PathBuf, String)>> {
    ensure!(cfg!(unix), "there is no service on Windows: the first call starts the daemon");
    let user = Home::user_folder()?;
    let binary = binary.path.display().to_string();
    // A profile's secret commands are looked up on the user's PATH, which a service lacks.
    let chosen_home = Home::chosen_folder()?.map(|folder| (Home::VARIABLE, folder.display().to_string()));
    let variables = env::var("PATH").ok().map(|path| ("PATH", path)).into_iter().chain(chosen_home);

    if cfg!(target_os = "macos") {
        let xml = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
        let entries: String = variables
            .map(|(name, value)| format!("    <key>{name}</key>\n    <string>{}</string>\n", xml(&value)))
            .collect();
        let plist = include_str!("../../systemd/http-mcp.plist").replace("/usr/local/bin/http-mcp", &xml(&binary));
        return Ok(vec![(
            user.join("Library/LaunchAgents/http-mcp.plist"),
            plist.replace("<dict>\n  </dict>", &format!("<dict>\n{entries}  </dict>")),
        )]);
    }
    let socket = Home::locate()?.socket().display().to_string();
    ensure!(
        socket.len() < 108 && !socket.contains('\n'),
        "systemd cannot listen at {socket}; set HTTP_MCP_HOME to a shorter path"
    );
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('%', "%%"))
    };
    let environment: String =
        variables.map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
    let service = include_str!("../../systemd/http-mcp.service")
        .replace("ExecStart=%h/.cargo/bin/http-mcp", &format!("{environment}ExecStart={}", quoted(&binary)));
    let socket = include_str!("../../systemd/http-mcp.socket")
        .replace("%h/.local/state/http-mcp/daemon.sock", &socket.replace('%', "%%"));
    let folder = user.join(".config/systemd/user");
    Ok(vec![(folder.join(SOCKET), socket), (folder.join(SERVICE), service)])
}

fn manage(program: &str, arguments: &[&str]) -> Result<()> {
    let command = format!("{program} {}", arguments.join(" "));
    let output = Command::new(program).args(arguments).output().with_context(|| format!("cannot run `{command}`"))?;
    ensure!(
        output.status.success(),
        "`{command}` failed: {}. Without a service, the first call starts the daemon",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
