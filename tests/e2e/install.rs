//! `install HOST` and `service install`, on files as people's editors save them.

use std::fs;

use crate::support::*;

#[test]
#[cfg(target_os = "linux")]
fn each_host_gets_its_entry_once() {
    let home = Home::guarded();
    let hosts = [
        ("claude-code", ".claude.json", "mcpServers"),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("gemini", ".gemini/settings.json", "mcpServers"),
        ("vscode", ".config/Code/User/mcp.json", "servers"),
    ];
    for (host, file, section) in hosts {
        let printed = stdout(home.run(&["install", host, "--print"]));
        assert!(!home.path(file).exists());
        stdout(home.run(&["install", host]));
        assert!(stdout(home.run(&["install", host])).contains("already"));
        let written: Value = serde_json::from_slice(&fs::read(home.path(file)).unwrap()).unwrap();
        let entry = &written[section]["http-mcp"];
        let max_chars = if host == "vscode" { "6000" } else { "24000" };
        assert_eq!((&entry["command"], &entry["env"]["HTTP_MAX_CHARS"]), (&json!(BINARY), &json!(max_chars)));
        assert_eq!(entry["env"]["HTTP_SESSION_SCOPE"] == "${workspaceFolder}", matches!(host, "cursor" | "vscode"));
        assert_eq!(entry["env"]["SSL_CERT_FILE"] == "${SSL_CERT_FILE:-}", host == "gemini");
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), written);
    }
}

#[test]
fn codex_is_told_to_forward_what_it_would_strip() {
    let home = Home::guarded();
    let path = home.write(".codex/config.toml", "[mcp_servers.http-mcp]\nenv_vars = ['MINE', 'NO_PROXY']\n");
    stdout(home.run(&["install", "codex"]));
    let after = fs::read_to_string(path).unwrap();
    for name in ["MINE", "NO_PROXY", "HTTPS_PROXY", "SSL_CERT_FILE", "DBUS_SESSION_BUS_ADDRESS", "\"8000\""] {
        assert_eq!(after.matches(name).count(), 1, "{name} in {after}");
    }
}

#[test]
fn everything_else_in_the_file_stays() {
    let cases = [
        (
            "gemini",
            ".gemini/settings.json",
            "\u{feff}// mine\r\n{\r\n\t\"mcpServers\": {\r\n\t\t\"other\": { \"n\": 1.10, }, /* why */\r\n\t},\r\n}",
        ),
        (
            "cursor",
            ".cursor/mcp.json",
            "{\n  \"mcpServers\": {\n    \"http-mcp\": {\n      \"env\": { \"HTTP_MAX_CHARS\": \"5\" }\n    }\n  }\n}\n",
        ),
        (
            "codex",
            ".codex/config.toml",
            "\u{feff}# mine\r\nmodel = 'x'  # why\r\n\r\n[mcp_servers.other]\r\ncommand = 'y'",
        ),
        ("codex", ".codex/config.toml", "mcp_servers = { other = { command = 'y' } }\n"),
    ];
    for (host, file, before) in cases {
        let home = Home::guarded();
        let path = home.write(file, before);
        stdout(home.run(&["install", host]));
        let after = fs::read_to_string(&path).unwrap();
        let mut rest = after.chars();
        assert!(before.chars().all(|kept| rest.any(|c| c == kept)), "something was lost:\n{after}");
        assert!(after.contains("HTTP_MCP_HOME") && after.matches("HTTP_MAX_CHARS").count() == 1, "{after}");
        assert_eq!(after.matches("\r\n").count(), if before.contains('\r') { after.matches('\n').count() } else { 0 });
        assert!(stdout(home.run(&["install", host])).contains("already"));
    }
}

#[test]
fn a_file_that_cannot_be_parsed_is_left_untouched() {
    let home = Home::guarded();
    for (host, file, text) in [
        ("cursor", ".cursor/mcp.json", "{ \"a\": 1 \"b\": 2 }"),
        ("cursor", ".cursor/mcp.json", "{\"mcpServers\": []}"),
        ("codex", ".codex/config.toml", "key = secret"),
    ] {
        let path = home.write(file, text);
        let output = home.run(&["install", host]);
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && complaint.contains("left untouched") && !complaint.contains("secret"),
            "{complaint}"
        );
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_is_enabled_with_this_installations_paths_and_removed_again() {
    let home = Home::guarded();
    // Stands in for a user manager, which a test cannot count on.
    let systemctl = home.write("bin/systemctl.sh", "#!/bin/sh\necho \"$@\" >>\"$HOME/asked\"\n");
    stdout(std::process::Command::new("install").args([systemctl, home.path("bin/systemctl")]).output().unwrap());
    let service = |verb| stdout(home.command().args(["service", verb]).env("PATH", home.path("bin")).output().unwrap());
    let unit = |kind| fs::read_to_string(home.path(&format!(".config/systemd/user/http-mcp.{kind}")));
    service("install");
    assert!(unit("service").unwrap().contains(&format!("ExecStart=\"{BINARY}\" daemon --managed")));
    assert!(unit("socket").unwrap().contains(&format!("ListenStream={}/daemon.sock", home.state.display())));
    service("uninstall");
    assert!(unit("service").is_err() && unit("socket").is_err());
    let asked = fs::read_to_string(home.path("asked")).unwrap();
    assert_eq!(
        asked.lines().map(|line| line.split(' ').nth(1).unwrap()).collect::<Vec<_>>(),
        ["daemon-reload", "enable", "disable"]
    );
}

#[test]
fn another_servers_entry_is_never_replaced_and_the_same_servers_is_backed_up() {
    let home = Home::guarded();
    home.configure("[profile.hook]\nbase_url = 'https://a.example/mcp'\nmcp = true\n");
    let entry = |url: &str| json!({ "mcpServers": { "hook": { "url": url, "headers": { "x-key": "only copy" } } } });
    let other = entry("https://connect.other.example/http-mcp").to_string();
    let path = home.write(".cursor/mcp.json", &other);
    let refused = home.run(&["install", "cursor", "hook"]);
    assert!(String::from_utf8_lossy(&refused.stderr).contains("another server"));
    assert_eq!(fs::read_to_string(&path).unwrap(), other);

    let same = entry("https://a.example/mcp").to_string();
    home.write(".cursor/mcp.json", &same);
    assert!(stdout(home.run(&["install", "cursor", "hook"])).contains("mcp.json.before-hook"));
    assert_eq!(fs::read_to_string(home.path(".cursor/mcp.json.before-hook")).unwrap(), same);
    assert!(!fs::read_to_string(path).unwrap().contains("only copy"));
}

#[test]
#[cfg(unix)]
fn a_binary_that_a_package_runner_will_delete_is_copied_first() {
    let home = Home::guarded();
    for tag in ["cache/CACHEDIR.TAG", "cache/env/pyvenv.cfg", "tools/env/CACHEDIR.TAG", "tools/env/pyvenv.cfg"] {
        home.write(tag, "");
    }
    let places = [
        ("cache/env/bin", true),
        ("_npx/39a7/node_modules/http-mcp/bin", true),
        ("xfs-b1/dlx-2201/node_modules/http-mcp/bin", true),
        ("tools/env/bin", false),
        ("lib/node_modules/http-mcp/bin", false),
    ];
    for (folder, is_passing) in places {
        let binary = home.path(folder).join("http-mcp");
        fs::create_dir_all(home.path(folder)).unwrap();
        // By another process, so that no child of ours holds the file open for writing.
        assert!(std::process::Command::new("cp").arg(BINARY).arg(&binary).status().unwrap().success());
        stdout(home.command_of(&binary).args(["install", "cursor"]).output().unwrap());
        let written: Value = serde_json::from_slice(&fs::read(home.path(".cursor/mcp.json")).unwrap()).unwrap();
        let recorded = written["mcpServers"]["http-mcp"]["command"].as_str().unwrap();
        fs::remove_file(&binary).unwrap();
        assert_eq!(home.command_of(recorded).arg("--version").output().is_ok(), is_passing, "{recorded}");
    }
}
