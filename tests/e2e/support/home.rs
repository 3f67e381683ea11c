//! A folder with its own daemon.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Agent, eventually, http2};

pub const BINARY: &str = env!("CARGO_BIN_EXE_http-mcp");

pub struct Home {
    folder: TempDir,
    pub state: PathBuf,
    /// Set for everything that runs here.
    variables: Vec<(String, String)>,
}

impl Home {
    /// Its clients may reach loopback, and move files in `files/`.
    pub fn new() -> Self {
        let home = Self::guarded().with("HTTP_ALLOW_PRIVATE", "1").with("HTTP_ALLOW_INSECURE_OAUTH", "1");
        fs::create_dir(home.path("files")).unwrap();
        home.with("HTTP_DOWNLOAD_ROOT", "files").with("HTTP_UPLOAD_ROOT", "files")
    }

    /// With the default settings.
    pub fn guarded() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Self { state: folder.path().join("state"), folder, variables: Vec::new() };
        if !http2::is_http2() {
            return home;
        }
        home.write("authority.pem", http2::AUTHORITY.0.pem());
        home.with("SSL_CERT_FILE", "authority.pem")
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn configure(&self, toml: impl AsRef<[u8]>) {
        self.write("state/config.toml", toml);
    }

    pub fn command_of(&self, binary: impl AsRef<Path>) -> Command {
        let mut command = Command::new(binary.as_ref());
        command.env_clear().envs(http_mcp_proto::launch::session_environment());
        command.env("HOME", self.path("")).env("USERPROFILE", self.path("")).env("HTTP_MCP_HOME", &self.state);
        command.envs(self.variables.iter().cloned()).current_dir(self.path("")).stdin(Stdio::null());
        command
    }

    pub fn command(&self) -> Command {
        self.command_of(BINARY)
    }

    pub fn agent(&self) -> Agent {
        self.agent_with(&[])
    }

    pub fn agent_with(&self, variables: &[(&str, &str)]) -> Agent {
        Agent::start(self.command().envs(variables.iter().copied()))
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command().args(arguments).output().unwrap()
    }

    #[track_caller]
    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Output {
        let typed = self.write("typed", input);
        self.command().args(arguments).stdin(fs::File::open(typed).unwrap()).output().unwrap()
    }

    pub fn json(&self, command: &str) -> Value {
        serde_json::from_str(&stdout(self.run(&[command, "--json"]))).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.json("status")["pid"].as_u64().unwrap() as u32
    }

    pub fn kill_daemon(&self) {
        let pid = self.pid().to_string();
        let mut kill = Command::new(if cfg!(unix) { "kill" } else { "taskkill" });
        stdout(kill.args(if cfg!(unix) { ["-s", "KILL"] } else { ["/F", "/PID"] }).arg(&pid).output().unwrap());
        self.wait_for_exit(&pid);
    }

    /// Until that process has let go of its socket.
    pub fn wait_for_exit(&self, pid: &str) {
        eventually(|| {
            !String::from_utf8_lossy(&self.run(&["status", "--json"]).stdout).contains(&format!("\"pid\":{pid},"))
        });
    }

    /// The most memory that the daemon has held, in MiB.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
    }

    /// The bytes of the state files whose names start with `prefix`, as text.
    pub fn stored(&self, prefix: &str) -> String {
        let files = fs::read_dir(&self.state)
            .unwrap()
            .map(Result::unwrap)
            .filter(|file| file.file_name().to_string_lossy().starts_with(prefix));
        files.map(|file| String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned()).collect()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.run(&["stop"]);
    }
}

/// What a command printed, which must have succeeded.
#[track_caller]
pub fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
