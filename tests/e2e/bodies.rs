//! Reading a response: its fields, encodings and limits.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};

use crate::support::*;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn fetch(reply: impl Fn() -> Reply + Send + Sync + 'static, agent: &mut Agent, more: Value) -> Outcome {
    agent.call(merged(&json!({ "url": Server::new(move |_| reply()).url("/") }), more))
}

#[test]
fn a_result_has_the_documented_fields_and_an_error_status_is_an_error() {
    let server = Server::new(|_| {
        let reply = Reply::json(404, json!({ "a": 1 }))
            .header("X-Twice", "1")
            .header("x-twice", "2")
            .header("x-folded", "a\r\n b")
            .header("x-raw", b"caf\xe9");
        reply.header("set-cookie", "a=1; Expires=Wed, 01 Jan 2031 00:00:00 GMT").header("set-cookie", "b=2")
    });
    let home = Home::new();
    let mut outcome = home.agent().get(server.url("/"));
    assert!(outcome.failed && outcome.value["duration_ms"].take().is_u64());
    let headers = json!({
        "content-type": "application/json", "x-twice": "1, 2", "x-folded": "a b", "x-raw": "caf\u{fffd}",
        "set-cookie": "a=1; Expires=Wed, 01 Jan 2031 00:00:00 GMT\nb=2", "content-length": "7",
    });
    let expected = json!({
        "url": server.url("/"), "status": 404, "status_text": "Whatever", "headers": headers, "content_type": "application/json",
        "content_length": 7, "body_encoding": "text", "body": "{\"a\":1}", "body_truncated": false, "redirects": [], "duration_ms": null, "attempts": 1,
    });
    assert_eq!(outcome.value, expected);
}

#[test]
fn text_is_decoded_and_the_rest_is_base64() {
    let home = Home::new();
    let mut agent = home.agent();
    let cases: [(&str, &[u8], &str, &str); 8] = [
        ("text/plain; Charset=\"latin1\"", b"caf\xe9", "text", "café"),
        ("text/plain; charset=latin1", b"\xef\xbb\xbfcaf\xc3\xa9", "text", "café"),
        ("application/problem+json", b"\xff\xfe1\0", "text", "1"),
        ("text/html", b"<meta charset=gbk>\xd6\xd0", "text", "<meta charset=gbk>中"),
        ("application/x-ndjson", b"{}", "text", "{}"),
        ("", b"caf\xc3\xa9", "text", "café"),
        ("", b"\xff", "base64", "/w=="),
        ("image/png", b"hi", "base64", "aGk="),
    ];
    for (content_type, bytes, encoding, body) in cases {
        let result = fetch(
            move || {
                if content_type.is_empty() { Reply::status(200).body(bytes) } else { Reply::of(content_type, bytes) }
            },
            &mut agent,
            json!({}),
        )
        .ok();
        assert_eq!((&result["body_encoding"], &result["body"]), (&json!(encoding), &json!(body)), "{content_type}");
    }
}

#[test]
fn a_cut_falls_between_characters() {
    let home = Home::new();
    let mut agent = home.agent();
    for (charset, encoding) in
        [("gbk", encoding_rs::GBK), ("shift_jis", encoding_rs::SHIFT_JIS), ("utf-8", encoding_rs::UTF_8)]
    {
        let bytes = encoding.encode("日本日本").0.into_owned();
        let (length, limit) = (bytes.len(), bytes.len() / 2 + 1);
        let result = fetch(
            move || Reply::of(&format!("text/html; charset={charset}"), &*bytes),
            &mut agent,
            json!({ "max_body_bytes": limit }),
        )
        .ok();
        let fields = ["body", "body_truncated", "aborted_reason", "content_length"].map(|name| result[name].clone());
        assert_eq!(fields, [json!("日本"), json!(true), json!("max_body"), json!(length)]);
    }
    assert_eq!(fetch(|| Reply::text("1234"), &mut agent, json!({ "max_body_bytes": 4 }))["body_truncated"], false);
}

#[test]
fn every_content_encoding_is_decoded() {
    let (mut zlib, mut raw) =
        (ZlibEncoder::new(Vec::new(), Compression::default()), DeflateEncoder::new(Vec::new(), Compression::default()));
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, 5, 22);
    [&mut zlib as &mut dyn Write, &mut raw, &mut brotli]
        .into_iter()
        .for_each(|encoder| encoder.write_all(b"onetwo").unwrap());
    let cases = [
        ("gzip", [gzip(b"one"), gzip(b"two")].concat()),
        ("deflate", zlib.finish().unwrap()),
        ("deflate", raw.finish().unwrap()),
        ("br", brotli.into_inner()),
        ("zstd", zstd::encode_all(&b"onetwo"[..], 1).unwrap()),
        ("zstd, GZIP", gzip(&zstd::encode_all(&b"onetwo"[..], 1).unwrap())),
    ];
    let home = Home::new();
    let mut agent = home.agent();
    for (coding, bytes) in cases {
        let result = fetch(move || Reply::text(&*bytes).header("content-encoding", coding), &mut agent, json!({})).ok();
        assert_eq!((&result["body"], &result["content_length"]), (&json!("onetwo"), &json!(6)), "{coding}");
    }
    for (status, action) in [(200, "head"), (204, "get"), (304, "get"), (200, "get")] {
        let reply = move || {
            Reply::status(status)
                .header("content-encoding", "gzip")
                .stated_length(if (status, action) == (200, "get") { 0 } else { 20 })
        };
        assert_eq!(fetch(reply, &mut agent, json!({ "action": action })).ok()["body"], "");
    }
    fetch(|| Reply::text("plain").header("content-encoding", "gzip"), &mut agent, json!({})).fails("protocol", "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_compression_bomb_stops_at_the_limit() {
    let (home, bomb) = (Home::new(), gzip(&vec![b'0'; 1 << 20]).repeat(1024));
    let result =
        fetch(move || Reply::text(&*bomb).header("content-encoding", "gzip"), &mut home.agent(), json!({})).ok();
    assert_eq!((&result["aborted_reason"], &result["content_length"]), (&json!("max_body"), &json!(2 << 20)));
    assert!(home.peak_memory() < 128);
}

#[test]
fn a_timeout_keeps_what_arrived_and_a_lost_connection_is_an_error() {
    let home = Home::new();
    let mut agent = home.agent();
    let result = fetch(
        || Reply::of("text/event-stream", "data: 1\n\n").stated_length(None).then_hold(),
        &mut agent,
        json!({ "timeout": 2000 }),
    )
    .ok();
    assert_eq!((&result["body"], &result["aborted_reason"]), (&json!("data: 1\n\n"), &json!("timeout")));
    fetch(|| Reply::nothing().then_hold(), &mut agent, json!({ "timeout": 100 })).fails("timeout", "raise `timeout`");
    fetch(|| Reply::text("half").stated_length(8).then_close(), &mut agent, json!({}))
        .fails("protocol", "middle of the body");
    fetch(|| Reply::nothing().then_stream(|wire| wire.write_all(b"SSH-2.0\r\n\r\n")), &mut agent, json!({}))
        .fails("protocol", "valid HTTP");
}

#[test]
fn a_pooled_connection_that_the_server_closes_costs_no_get() {
    let server = Server::new(|request| match request.number {
        0 => Reply::text("ok").then_close(),
        2 => Reply::nothing().then_close(),
        _ => Reply::text("ok"),
    });
    let home = Home::new();
    let mut agent = home.agent();
    (0..4).for_each(|_| assert_eq!(agent.get(server.url("/")).ok()["attempts"], 1));
    assert_eq!(server.connections(), 3);
}

#[test]
fn layers_that_decode_to_nothing_for_ever_still_time_out() {
    let (home, endless) = (Home::new(), gzip(&gzip(&gzip(b"").repeat(50_000)).repeat(2000)));
    let reply = move || Reply::text(&*endless).header("content-encoding", "gzip, gzip, gzip");
    assert_eq!(fetch(reply, &mut home.agent(), json!({ "timeout": 2000 })).ok()["aborted_reason"], "timeout");
}

#[test]
fn interim_replies_are_skipped_unless_they_never_end() {
    const HINT: &[u8] = b"HTTP/1.1 103 Early Hints\r\n\r\n";
    let server = Server::new(|request| match request.target.as_str() {
        "/" => Reply::text("pooled"),
        "/few" => Reply::nothing().then_stream(|socket| {
            socket.write_all(&[&HINT.repeat(999)[..], b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"].concat())
        }),
        _ => Reply::nothing().then_stream(|socket| {
            loop {
                socket.write_all(&HINT.repeat(1000))?;
            }
        }),
    });
    let home = Home::new();
    let mut agent = home.agent();
    agent.get(server.url("/")).ok();
    agent.call(json!({ "url": server.url("/endless"), "timeout": 2000 })).fails("timeout", "2000 ms");
    server.wait_for_hang_ups(1);
    assert_eq!(agent.get(server.url("/few")).ok()["body"], "ok");
    assert_eq!(server.lines(), ["GET /", "GET /endless", "GET /few"]);
}

also_over_http2! {
    text_is_decoded_and_the_rest_is_base64,
    a_cut_falls_between_characters,
    every_content_encoding_is_decoded,
    #[cfg(target_os = "linux")]
    a_compression_bomb_stops_at_the_limit,
    layers_that_decode_to_nothing_for_ever_still_time_out,
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_bodys_memory_is_given_back() {
    const SIZE: usize = 40 << 20;
    let (server, home) = (Server::serving("text/plain", vec![b'x'; SIZE]), Home::new());
    let mut agent = home.agent();
    agent.ok(json!({ "url": server.url("/"), "max_body_bytes": SIZE }));
    let status = format!("/proc/{}/status", home.pid());
    let own_kib = || {
        let status = std::fs::read_to_string(&status).unwrap();
        status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    eventually(|| own_kib() << 10 < SIZE);
}
