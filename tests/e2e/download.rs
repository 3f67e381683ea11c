//! `download`: whole files, inside the root, or nothing at all.

use std::fs;

use sha2::{Digest, Sha256};

use crate::bodies::gzip;
use crate::support::*;

fn download(server: &Server, path: &str, more: Value) -> Value {
    merged(&json!({ "action": "download", "url": server.url("/"), "output_path": path }), more)
}

fn files(home: &Home) -> Vec<String> {
    fs::read_dir(home.path("files")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn saves_the_bytes_that_curl_would_and_replaces_only_when_told() {
    let (home, archive) = (Home::new(), gzip(b"tar"));
    let hash = hex::encode_upper(Sha256::digest(&archive));
    let server = Server::new(|_| Reply::of("application/x-tar", gzip(b"tar")).header("content-encoding", "gzip"));
    let mut agent = home.agent();
    let result = agent.ok(download(&server, "a/b/x.tar.gz", json!({ "sha256": hash })));
    assert_eq!(
        (fs::read(result["path"].as_str().unwrap()).unwrap(), server.last().header("accept-encoding")),
        (archive.clone(), None)
    );
    assert_eq!(
        (&result["bytes"], &result["status"], &result["truncated"]),
        (&json!(archive.len()), &json!(200), &json!(false))
    );

    let old = home.write("files/old", "old");
    agent.call(download(&server, "old", json!({}))).fails("file", "overwrite: true");
    agent.ok(download(&server, old.to_str().unwrap(), json!({ "overwrite": true })));
    assert_eq!(fs::read(old).unwrap(), archive);
}

#[test]
fn a_failure_leaves_no_file_and_an_older_one_untouched() {
    let home = Home::new().with("HTTP_DOWNLOAD_MAX", "10");
    let (mut agent, old) = (home.agent(), home.write("files/old", "old"));
    let cases: [(fn() -> Reply, _, _); 6] = [
        (|| Reply::status(404), json!({}), "not_found"),
        (|| Reply::status(206).body("part"), json!({}), "protocol"),
        (|| Reply::text("half").stated_length(8).then_close(), json!({}), "protocol"),
        (|| Reply::text("eleven more").stated_length(None).then_close(), json!({ "max_body_bytes": 99 }), "too_large"),
        (|| Reply::text("four"), json!({ "max_body_bytes": 3 }), "too_large"),
        (|| Reply::text("other"), json!({ "sha256": "0".repeat(64) }), "file"),
    ];
    for (reply, more, kind) in cases {
        for path in ["old", "new/file"] {
            agent
                .call(download(&Server::new(move |_| reply()), path, merged(&more, json!({ "overwrite": true }))))
                .fails(kind, "");
        }
    }
    eventually(|| files(&home) == ["old"]);
    assert_eq!(fs::read(old).unwrap(), b"old");
}

#[test]
fn no_path_leads_out_of_the_root_or_into_our_own_folders() {
    let (home, server) = (Home::new(), Server::plain());
    let outside = home.write("outside/file", "").parent().unwrap().to_owned();
    let mut paths = vec![
        "../outside/x".to_owned(),
        "a/../../outside/x".into(),
        r"\\host\share\x".into(),
        outside.join("new/x").display().to_string(),
    ];
    #[cfg(unix)]
    for (name, target, path) in
        [("folder", "", "folder/new/x"), ("file", "file", "file"), ("dangling", "none", "dangling")]
    {
        std::os::unix::fs::symlink(outside.join(target), home.path("files").join(name)).unwrap();
        paths.push(path.into());
    }
    #[cfg(windows)]
    paths.extend(["NUL", "com1.txt", "x:stream"].map(Into::into));
    let mut agent = home.agent();
    for path in paths {
        agent.call(download(&server, &path, json!({ "overwrite": true }))).fails("file", "cannot use the path");
    }
    home.agent_with(&[("HTTP_DOWNLOAD_ROOT", ".")])
        .call(download(&server, "state/config.toml", json!({})))
        .fails("file", "own config");
    home.agent_with(&[("HTTP_DOWNLOAD_ROOT", "")])
        .call(download(&server, "x", json!({})))
        .fails("file", "HTTP_DOWNLOAD_ROOT");
    assert_eq!(
        (fs::read_dir(outside).unwrap().count(), home.path("files/a").exists(), server.connections()),
        (1, false, 0)
    );
}

#[test]
fn a_cancelled_download_closes_its_connection_and_leaves_no_file() {
    let (home, server) = (Home::new(), Server::new(|_| Reply::text(noise(100_000)).stated_length(1 << 20).then_hold()));
    let mut agent = home.agent();
    let id = agent.begin(
        "tools/call",
        json!({ "name": "http", "arguments": download(&server, "x", json!({})), "_meta": { "progressToken": 1 } }),
    );
    while !agent.receive().unwrap()["params"]["message"].to_string().contains("100000 bytes") {}
    agent.cancel(id);
    server.wait_for_hang_ups(1);
    eventually(|| files(&home).is_empty());
}

#[test]
fn a_broken_transfer_resumes_only_where_that_is_sure_to_be_right() {
    let home = Home::new();
    let mut agent = home.agent();
    let cases = [
        ("\"v1\"", "bytes 4-7/8", vec![None, Some("bytes=4-")]),
        ("W/\"v1\"", "", vec![None, None]),
        ("\"v1\"", "bytes 3-6/8", vec![None, Some("bytes=4-"), None]),
    ];
    for (tag, range, asked) in cases {
        let server = Server::new(move |request| match (request.number, request.header("if-range")) {
            (0, _) => Reply::text("abcd").header("etag", tag).stated_length(8).then_close(),
            (_, Some(given)) if given == tag => Reply::status(206).header("content-range", range).body("efgh"),
            _ => Reply::text("abcdefgh"),
        });
        let more = json!({ "overwrite": true, "retry": { "max": 1, "backoff_ms": 1 }, "sha256": hex::encode(Sha256::digest("abcdefgh")) });
        assert_eq!(agent.ok(download(&server, "x", more))["bytes"], 8);
        assert_eq!(server.requests().iter().map(|request| request.header("range")).collect::<Vec<_>>(), asked);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_gibibyte_grows_the_daemon_by_under_32_mib() {
    let server = Server::new(|_| {
        let block = noise(1 << 20);
        Reply::status(200)
            .stated_length(1 << 30)
            .then_stream(move |wire| (0..1024).try_for_each(|_| wire.write_all(&block)))
    });
    let home = Home::new();
    let (mut agent, before) = (home.agent(), home.peak_memory());
    agent.ok(download(&server, "big", json!({})));
    assert_eq!(home.path("files/big").metadata().unwrap().len(), 1 << 30);
    assert!(home.peak_memory() - before < 32, "{before} to {} MiB", home.peak_memory());
}

#[test]
fn a_resumed_range_that_ends_early_is_no_whole_file() {
    let server = Server::new(|request| match request.number {
        0 => Reply::text("abcd").header("etag", "\"v\"").stated_length(8).then_close(),
        _ => Reply::status(206).header("content-range", "bytes 4-7/8").body("ef").stated_length(None).then_close(),
    });
    let home = Home::new();
    home.agent()
        .call(download(&server, "x", json!({ "retry": { "max": 1, "backoff_ms": 1 } })))
        .fails("protocol", "stated length");
    assert!(!home.path("files/x").exists());
}

also_over_http2! {
    saves_the_bytes_that_curl_would_and_replaces_only_when_told,
    a_failure_leaves_no_file_and_an_older_one_untouched,
    no_path_leads_out_of_the_root_or_into_our_own_folders,
    a_cancelled_download_closes_its_connection_and_leaves_no_file,
    a_broken_transfer_resumes_only_where_that_is_sure_to_be_right,
    #[cfg(target_os = "linux")]
    a_gibibyte_grows_the_daemon_by_under_32_mib,
    a_resumed_range_that_ends_early_is_no_whole_file,
}
