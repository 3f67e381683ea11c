//! No part of a profile's secret comes back, however the caller slices, encodes, filters or fetches its echo.

use std::cell::RefCell;
use std::fs;

use base64::prelude::*;
use proptest::prelude::*;

use crate::bodies::gzip;
use crate::support::*;

const SECRET: &str = "Zq9Xw/7Kp+Vj4Rt8Lm2Nc6Bd";
const ENCODINGS: [&str; 8] = ["plain", "json", "html", "percent", "base64", "utf16", "bom", "gzip"];

fn file(encoding: &str) -> Vec<u8> {
    let text = format!("{{\"before\":\"text\",\"key\":\"{SECRET}\",\"after\":\"more text\"}}");
    match encoding {
        "json" => text.replace('/', r"\/").into(),
        "html" => text.replace('/', "&#x2F;").replace('+', "&plus;").into(),
        "percent" => text.replace('/', "%2f").replace('+', "%2B").into(),
        "base64" => json!({ "key": BASE64_STANDARD.encode(text) }).to_string().into(),
        "utf16" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "bom" => [b"\xff\xfe", text.as_bytes()].concat(),
        "gzip" => gzip(text.as_bytes()),
        _ => text.into(),
    }
}

/// Serves `/ENCODING?type=…`, by ranges too. With `stall=N` it falls silent after that many bytes.
fn serve_file(request: &Request) -> Reply {
    let encoding = request.target[1..].split('?').next().unwrap();
    let mut reply = by_range(request, &file(encoding));
    if encoding == "gzip" {
        reply = reply.header("content-encoding", "gzip");
    }
    if let Some(length) = request.field("stall") {
        let bytes = file(encoding);
        reply =
            Reply::status(200).body(&bytes[..bytes.len().min(length.parse().unwrap())]).stated_length(999).then_hold();
    }
    reply.header("content-type", request.field("type").unwrap_or("text/plain".into()))
}

fn by_range(request: &Request, file: &[u8]) -> Reply {
    let written = request.header("range").or(request.header("x-range")).and_then(|it| it.strip_prefix("bytes="));
    let range = match written.map(|it| it.split(',').next().unwrap().split_once('-').unwrap()) {
        None => return Reply::status(200).body(file),
        Some(("", count)) => file.len().saturating_sub(count.parse().unwrap())..file.len(),
        Some((first, last)) => {
            first.parse().unwrap()..last.parse().map_or(file.len(), |it: usize| file.len().min(it + 1))
        }
    };
    if range.is_empty() {
        return Reply::status(416);
    }
    let stated = format!("bytes {}-{}/{}", range.start, range.end - 1, file.len());
    Reply::status(206).header("content-range", stated).body(&file[range])
}

fn with_profile(server: &Server) -> Home {
    let home = Home::new();
    home.configure(format!("[profile.p]\nbase_url = '{}'\nbearer = '{SECRET}'", server.url("/")));
    home
}

/// Whether any `length` characters of the secret can be read out of `seen`, in any of the encodings.
fn recovers(seen: &[u8], length: usize) -> bool {
    let mut readings = vec![seen.iter().copied().filter(|byte| *byte != 0).collect::<Vec<_>>()];
    let text = String::from_utf8_lossy(seen);
    readings.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    let unescaped = text.replace('\\', "").replace("&#x2F;", "/").replace("&plus;", "+");
    readings.push(unescaped.replace("%2f", "/").replace("%2B", "+").into());
    let _ = std::io::Read::read_to_end(&mut flate2::read::GzDecoder::new(seen), readings.push_mut(Vec::new()));
    for run in text.split(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it)) {
        for digits in (0..4).filter_map(|skip| run.get(skip..)) {
            let decoded = BASE64_STANDARD.decode(&digits[..digits.len() / 4 * 4]).unwrap();
            readings.push(decoded.into_iter().filter(|byte| *byte != 0).collect());
        }
    }
    let pieces = || SECRET.as_bytes().windows(length);
    readings.iter().any(|reading| pieces().any(|piece| memchr::memmem::find(reading, piece).is_some()))
}

#[test]
fn the_check_sees_each_encoding() {
    ENCODINGS.iter().for_each(|encoding| assert!(recovers(&file(encoding), SECRET.len()), "{encoding}"));
}

#[test]
fn no_choice_of_the_callers_recovers_a_secret() {
    let server = Server::new(serve_file);
    let home = with_profile(&server);
    let (agent, browser) = (RefCell::new(home.agent()), Browser::open(&home, "relay:p"));
    let types = ["text/plain", "application/json", "text/html", "text/plain;charset=utf-16le", "image/png"];
    let filters = [
        json!({}),
        json!({ "jq": ".key[3:14]" }),
        json!({ "jq": ".key | @base64d | .[20:40] | error" }),
        json!({ "jq": ".key | @urid | explode | .[2:12] | implode" }),
        json!({ "format": "markdown", "max_chars": 35 }),
        json!({ "select": "body", "find": "key" }),
    ];
    let choices = (
        (
            prop::sample::select(&ENCODINGS),
            prop::sample::select(types.to_vec()),
            prop::sample::select(filters.to_vec()),
        ),
        (0..5, 0..70usize, 8..40usize, 0..5),
    );
    let checked = seeded(400).run(&choices, |((encoding, content_type, filter), (cut, first, length, interface))| {
        let mut agent = agent.borrow_mut();
        let mut path = format!("/{encoding}?type={content_type}");
        let range = match cut {
            0 => format!("bytes={first}-{}", first + length),
            1 => format!("bytes=-{}", first + 1),
            2 => format!("bytes={first}-{},0-1", first + length),
            _ => String::new(),
        };
        let mut call = json!({ "headers": { "range": (!range.is_empty()).then_some(&range) } });
        if cut == 3 {
            call["max_body_bytes"] = (first + 1).into();
        } else if cut == 4 && interface < 2 && first % 4 == 0 {
            path += &format!("&stall={first}");
            call["timeout"] = 150.into();
        }
        call = merged(
            &call,
            if interface == 1 { json!({ "url": server.url(&path) }) } else { json!({ "profile": "p", "url": path }) },
        );
        let seen = match interface {
            0 | 1 => {
                let outcome = agent.call(merged(&call, filter));
                let rest = agent.read(json!({ "id": outcome["response_id"], "format": "raw", "offset": first / 2 }));
                format!("{} {}", outcome.text, rest.text).into_bytes()
            }
            2 => {
                agent.call(merged(&call, json!({ "action": "download", "output_path": "x", "overwrite": true })));
                fs::read(home.path("files/x")).unwrap_or_default()
            }
            3 => home.run(&["get", &path, "--profile", "p", "-H", &format!("range: {range}")]).stdout,
            _ => browser.with("range", &range).body_of_get(&format!("/relay/p{path}")),
        };
        prop_assert!(!recovers(&seen, 5), "{}", String::from_utf8_lossy(&seen));
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn slices_join_to_the_file_with_its_secret_masked() {
    let server = Server::new(serve_file);
    let home = with_profile(&server);
    let mut agent = home.agent();
    let mut slice =
        |range: String| agent.call(json!({ "profile": "p", "url": "/plain", "headers": { "range": range } }));
    let whole = String::from_utf8(file("plain")).unwrap();
    let joined: String = (0..whole.len()).step_by(3).map(|at| slice(format!("bytes={at}-{}", at + 2)).body()).collect();
    assert_eq!(joined, whole.replace(SECRET, "[redacted]**************"));
    let clear = slice("bytes=2-7".into()).ok();
    assert_eq!(
        json!([clear["body"], clear["headers"]["content-range"], clear["content_length"], clear["redacted"]]),
        json!(["before", format!("bytes 2-7/{}", whole.len()), 6, null])
    );
    assert_eq!(slice("bytes=30-".into()).ok()["redacted"], true);
    assert_eq!(slice(format!("bytes={}-", whole.len()))["status"], 416);
    agent
        .call(json!({ "profile": "p", "url": "/plain", "headers": { "x-range": "bytes=25-28" } }))
        .fails("blocked", "slice");
}

#[test]
fn a_download_that_holds_a_secret_is_refused_and_a_stream_is_masked() {
    let server = Server::new(serve_file);
    let home = with_profile(&server);
    let mut agent = home.agent();
    for encoding in ENCODINGS {
        let download = json!({ "action": "download", "profile": "p", "url": encoding, "output_path": "x" });
        agent.call(download).fails("blocked", "secret");
    }
    assert!(!home.path("files/x").exists());
    assert!(stdout(home.run(&["get", "/gzip", "--profile", "p"])).contains("\"key\":\"[redacted]*"));
}

#[test]
fn a_providers_refusal_that_quotes_the_key_is_masked_in_the_relay() {
    let server = Server::new(|_| Reply::json(401, json!({ "error": format!("{SECRET} is wrong") })));
    let home = with_profile(&server);
    assert_eq!(
        Browser::open(&home, "relay:p").get("/relay/p").text(),
        r#"{"error":"[redacted]************** is wrong"}"#
    );
}

#[test]
fn a_secret_that_changes_while_a_call_is_open_is_redacted() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = parking_lot::Mutex::new(released);
    let server = Server::new(move |_| released.lock().recv().map(|()| Reply::text(SECRET)).unwrap());
    let home = Home::new();
    home.write("state/key", "the-old-key");
    home.configure(format!("[profile.p]\nbase_url = '{}'\nbearer = {{ file = 'key' }}", server.url("/")));
    let mut agent = home.agent();
    let call = agent.begin_call(json!({ "url": server.url("/") }));
    server.wait_for_requests(1);
    home.write("state/key", SECRET);
    release.send(()).unwrap();
    assert_eq!(agent.finish(call).body(), "[redacted]");
}

#[test]
#[cfg(unix)]
fn a_commands_secret_in_a_cookie_is_known_after_a_restart() {
    let server = Server::new(|_| Reply::text("").header("set-cookie", format!("echo={SECRET}")));
    let home = Home::new();
    home.configure(format!(
        "[profile.p]\nbase_url = '{}'\nbearer = {{ command = ['echo', '{SECRET}'] }}",
        server.url("/")
    ));
    let mut agent = home.agent();
    agent.session("s");
    agent.ok(json!({ "profile": "p", "session": "s" }));
    home.kill_daemon();
    let command =
        agent.ok(json!({ "action": "as_curl", "url": server.url("/"), "session": "s" }))["command"].to_string();
    assert!(command.contains("echo=[redacted]"), "{command}");
}

#[test]
fn a_token_in_a_base_url_is_not_shown() {
    const TOKEN: &str = "bot123456:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw";
    let (home, server) = (Home::new(), Server::new(|request| Reply::text(request.target.clone())));
    home.write("state/hook", server.url("/hooks/shorttoken"));
    let innocent = "/my-rather-long-project-name/123e4567-e89b-12d3-a456-426614174000";
    home.configure(format!(
        "[profile.a]\nbase_url = '{}'\n[profile.b]\nbase_url = {{ file = 'hook' }}\n[profile.c]\nbase_url = '{}'",
        server.url(&format!("/{TOKEN}")),
        server.url(innocent),
    ));
    let mut agent = home.agent();
    let bodies = ["a", "b", "c"].map(|profile| agent.call(json!({ "profile": profile })).body());
    assert_eq!(bodies, ["/[redacted]", "/hooks/[redacted]", innocent]);
    assert_eq!(server.lines()[1], "GET /hooks/shorttoken");
    let listed = agent.ok(json!({ "action": "profile_list" }));
    assert_eq!(listed["profiles"][0]["base_url"], server.url("/…"));
    let shown = [
        listed.to_string(),
        agent.call(json!({ "profile": "a", "url": "/../x" })).text,
        home.json("history").to_string(),
    ];
    assert!(shown.iter().all(|text| !text.contains("AAHdq") && !text.contains("shorttoken")), "{shown:?}");
}

#[test]
fn a_range_hides_a_secret_by_way_of_a_redirect_or_another_name_too() {
    let server = Server::new(serve_file);
    let direct = server.url("/plain");
    let other_name = direct.replace("127.0.0.1", "localhost");
    let detour = Server::new(move |_| Reply::redirect(302, &direct));
    let home = with_profile(&server);
    for url in [detour.url("/"), other_name] {
        let seen = home.agent().ok(json!({ "url": url, "headers": { "range": "bytes=0-36" } }));
        assert!(seen["status"] == 206 && !recovers(seen.to_string().as_bytes(), 8), "{seen}");
    }
}

#[test]
fn a_secret_in_hex_is_hidden() {
    let hex = hex::encode(SECRET);
    let server = Server::serving("text/plain", format!("{hex} {}", hex.to_uppercase()));
    assert_eq!(with_profile(&server).agent().get(server.url("/")).body(), "[redacted] [redacted]");
}

#[test]
fn a_method_override_in_a_file_counts_too() {
    let (server, home) = (Server::plain(), Home::new());
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmethods = ['POST']", server.url("/")));
    let headers = json!({ "content-type": "application/x-www-form-urlencoded" });
    let post = |body: &str| {
        let file = home.write("files/form", body);
        home.agent()
            .call(json!({ "action": "post", "profile": "p", "url": "/", "headers": headers, "body_file": file }))
    };
    post("a=1&_method=DELETE").fails("blocked", "DELETE");
    post("a=1").ok();
    assert_eq!(server.requests().iter().map(Request::text).collect::<Vec<_>>(), ["a=1"]);
}

#[test]
fn a_method_override_counts_as_that_method() {
    let (home, server) = (Home::new(), Server::plain());
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmethods = ['GET', 'POST']", server.url("/")));
    let mut agent = home.agent();
    let overrides = [
        json!({ "action": "get", "url": "/?_method=DELETE" }),
        json!({ "url": "/?a=1;%5Fmethod=delete" }),
        json!({ "form": { ".method": "delete" } }),
        json!({ "json": { "_method": "DELETE" } }),
        json!({ "multipart": { "_method": "DELETE" } }),
        json!({ "headers": { "x-http-method-override": "delete" } }),
    ];
    for more in overrides {
        agent.call(merged(&json!({ "action": "post", "profile": "p" }), more)).fails("blocked", "DELETE");
    }
    agent.ok(json!({ "action": "post", "profile": "p", "form": { "_method": "post", "method": "DELETE" } }));
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn saving_the_config_never_lifts_a_limit() {
    let (home, server) = (Home::new(), Server::plain());
    let config = "[defaults]\ntimeout = 9000\nonly_hosts = ['a.example']\n";
    home.configure(config);
    let mut agent = home.agent();
    home.configure("");
    agent.get(server.url("/")).fails("blocked", "HTTP_ONLY_HOSTS");
    home.configure(config);
    std::thread::scope(|scope| {
        let saving = scope.spawn(|| {
            for _ in 0..300 {
                let mut file = fs::File::create(home.path("state/config.toml")).unwrap();
                config
                    .split_inclusive('\n')
                    .for_each(|line| std::io::Write::write_all(&mut file, line.as_bytes()).unwrap());
                file.sync_all().unwrap();
            }
        });
        while !saving.is_finished() {
            agent.get(server.url("/")).fails("blocked", "HTTP_ONLY_HOSTS");
        }
    });
    home.configure("[defaults]\ntimeout = 9000\n");
    agent.get(server.url("/")).ok();
}

also_over_http2! {
    slices_join_to_the_file_with_its_secret_masked,
    a_download_that_holds_a_secret_is_refused_and_a_stream_is_masked,
}
