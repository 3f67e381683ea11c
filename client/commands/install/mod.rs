//! `install HOST`: registers the shim in a host's own config file.

mod json;
mod toml;

use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use http_mcp::terminal::say;
use http_mcp_proto::Home;
use http_mcp_proto::launch::{CERTIFICATE_VARIABLES, DESKTOP_VARIABLES};

use super::files;
use super::lasting_binary::LastingBinary;

const NAME: &str = "http-mcp";
const BOM: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    Vscode,
}

/// Our entry. Its `env` is only a default: what the user has set there stays.
struct Entry {
    name: String,
    command: String,
    arguments: Vec<String>,
    env: Vec<(&'static str, String)>,
    /// Variables that the host would otherwise keep from us.
    forwarded: Vec<&'static str>,
}

/// A host's file, with our entry in it.
struct Edited {
    text: String,
    /// Whatever stood under the entry's name before.
    former_entry: String,
    /// Whether that had the arguments that ours has.
    had_our_arguments: bool,
}

const PROXY_VARIABLES: [&str; 8] =
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"];

impl Host {
    fn config_file(self) -> Result<PathBuf> {
        let user = Home::user_folder()?;
        let moved = |variable| env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let applications = match env::consts::OS {
            "macos" => user.join("Library/Application Support"),
            "windows" => moved("APPDATA").unwrap_or_else(|| user.join(r"AppData\Roaming")),
            _ => moved("XDG_CONFIG_HOME").unwrap_or_else(|| user.join(".config")),
        };
        Ok(match self {
            Self::ClaudeCode => moved("CLAUDE_CONFIG_DIR").unwrap_or(user).join(".claude.json"),
            Self::ClaudeDesktop => applications.join("Claude").join("claude_desktop_config.json"),
            Self::Codex => moved("CODEX_HOME").unwrap_or_else(|| user.join(".codex")).join("config.toml"),
            Self::Cursor => user.join(".cursor").join("mcp.json"),
            Self::Gemini => moved("GEMINI_CLI_HOME").unwrap_or(user).join(".gemini").join("settings.json"),
            Self::Vscode => applications.join("Code").join("User").join("mcp.json"),
        })
    }

    /// `remote` is the profile to connect to, if the entry is not for our own tools.
    fn entry(self, binary: &LastingBinary, remote: Option<String>) -> Result<Entry> {
        let mut env = Vec::new();
        if remote.is_none() {
            env.extend([("HTTP_MAX_CHARS", self.chars_shown_whole().to_string()), ("HTTP_BRIEF", "1".into())]);
        }
        env.extend(Home::chosen_folder()?.map(|folder| (Home::VARIABLE, folder.display().to_string())));
        let network = PROXY_VARIABLES.iter().chain(CERTIFICATE_VARIABLES).copied();
        let mut forwarded = Vec::new();
        match self {
            // These start every server in the home folder.
            Self::Cursor | Self::Vscode => env.push(("HTTP_SESSION_SCOPE", "${workspaceFolder}".into())),
            Self::Codex => forwarded.extend(network.chain(DESKTOP_VARIABLES.iter().copied())),
            Self::Gemini => env.extend(network.map(|name| (name, format!("${{{name}:-}}")))),
            Self::ClaudeCode | Self::ClaudeDesktop => {}
        }
        if self == Self::Codex && remote.is_some() {
            forwarded.push("BROWSER");
        }
        Ok(Entry {
            arguments: remote.iter().flat_map(|name| ["connect".to_owned(), name.clone()]).collect(),
            name: remote.unwrap_or_else(|| NAME.to_owned()),
            command: binary.path.display().to_string(),
            env,
            forwarded,
        })
    }

    /// VS Code cuts a result at about 8 KB and Codex at about 10 KB, which must also hold its other fields.
    fn chars_shown_whole(self) -> usize {
        match self {
            Self::Vscode => 6000,
            Self::Codex => 8000,
            _ => 24_000,
        }
    }

    /// `text` with our entry in it, and all else as it was.
    fn register(self, text: &str, entry: &Entry) -> Result<Edited> {
        let (bom, text) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
        let edited = match self {
            Self::Codex => toml::register(text, entry)?,
            Self::Vscode => json::register(text, "servers", true, entry)?,
            _ => json::register(text, "mcpServers", self == Self::ClaudeCode, entry)?,
        };
        Ok(Edited { text: bom.to_owned() + &files::with_line_ends_of(text, edited.text), ..edited })
    }
}

pub fn run(host: Host, remote: Option<String>, only_print: bool) -> Result<()> {
    let server_url = remote.as_deref().map(super::profiles::url_of_mcp_server).transpose()?;
    let binary = LastingBinary::locate()?;
    // Even for `--print`, since what it shows must work.
    binary.keep()?;
    let entry = host.entry(&binary, remote)?;
    let name = &entry.name;
    let path = host.config_file()?;
    if only_print {
        eprintln!("For {}:", path.display());
        return say(host.register("", &entry)?.text.trim_end());
    }
    let untouched = || format!("{} was left untouched; mend it, or add the entry that --print shows", path.display());
    let before = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.with_context(untouched)?,
    };
    let Edited { text: after, former_entry, had_our_arguments } =
        host.register(&before, &entry).with_context(untouched)?;
    if after == before {
        return say(format_args!("{name} is already registered in {}", path.display()));
    }
    let was_ours = former_entry.is_empty() || (former_entry.contains(NAME) && had_our_arguments);
    if let Some(url) = server_url
        && !was_ours
    {
        ensure!(
            former_entry.contains(url.trim_end_matches('/')),
            "{} has an entry {name} for another server, and was left untouched; rename that entry, or the profile",
            path.display()
        );
        // The entry may hold the only copy of a token.
        let backup = path.with_added_extension(format!("before-{name}"));
        files::replace(&backup, before.as_bytes())?;
        say(format_args!("The entry {name} is replaced, and the file as it was is kept as {}", backup.display()))?;
    }
    files::replace(&path, after.as_bytes())?;
    say(format_args!("Registered {name} in {}. Restart the host to load it.", path.display()))
}
