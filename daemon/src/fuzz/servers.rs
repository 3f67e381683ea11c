//! What other processes send.

use http::{HeaderMap, HeaderValue, StatusCode, header};
use http_mcp_proto::{FromDaemon, ToDaemon, frame};

use crate::bridge::message::Message;
use crate::call::delivery::link::{base_in_html, next_in_html, next_link};
use crate::document::{EventScanner, Framing};
use crate::fetch::ContentRange;
use crate::oauth::BearerChallenge;
use crate::oauth::provider_reply::{Expected, ProviderReply};
use crate::redact::{Secret, Secrets, StreamMask};

pub const MESSAGE: &[u8] = br#"{"jsonrpc":"2.0","id":7,
"method":"tools/call","params":{"name":"a","_meta":{"progressToken":1}},"result":{"content":[]}}"#;
pub const REPLY: &[u8] = br#"<https://a.example/?p=1>; title="x, \"y\""; rel=prev, </?p=3>; rel="last next""#;
pub const ECHO: &[u8] = br"key=s3cr%2Ft+k&#101;y! s3cr\/t\u002bkey! czNjci90K2tleSE= s3cr/t+key!";
const SECRET: &str = "s3cr/t+key!";

pub fn messages(input: &[u8]) {
    frames(input);
    if let Ok(message) = Message::parse(input) {
        let line = message.with_result_type().to_line();
        assert_eq!(line.iter().position(|byte| b"\r\n".contains(byte)), Some(line.len() - 1));
        assert!(Message::parse(&line).is_ok());
    }
    for framing in [Framing::Sse, Framing::Messages] {
        assert_eq!(events(input, framing, 1), events(input, framing, usize::MAX));
    }
}

/// What decodes must encode to a frame that decodes the same.
fn frames(input: &[u8]) {
    if let Ok(message) = frame::decode::<ToDaemon<'_>>(input) {
        assert_eq!(frame::decode::<ToDaemon<'_>>(&frame::encode(&message)[4..]).unwrap(), message);
    }
    if let Ok(message) = frame::decode::<FromDaemon<'_>>(input) {
        assert_eq!(frame::decode::<FromDaemon<'_>>(&frame::encode(&message)[4..]).unwrap(), message);
    }
}

fn events(stream: &[u8], framing: Framing, chunk_bytes: usize) -> Vec<Vec<u8>> {
    let mut scanner = EventScanner::new(framing);
    let mut buffer = Vec::new();
    let mut found = Vec::new();
    for chunk in stream.chunks(chunk_bytes) {
        buffer.extend(chunk);
        found.extend(std::iter::from_fn(|| scanner.next_event(&buffer)));
        scanner.forget_past(&mut buffer);
    }
    found.extend(scanner.last_event(&buffer));
    found
}

/// The input as each header that we parse, as a page with a next link, and as a provider's reply.
pub fn replies(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let says_next = text.to_ascii_lowercase().contains("next");
    assert!(next_link(&text).is_none_or(|target| says_next && !target.contains('>')));
    assert!(next_in_html(&text).is_none() || says_next);
    assert!(base_in_html(&text).is_none() || text.contains('<'));

    if let Ok(value) = HeaderValue::from_bytes(input) {
        let headers = HeaderMap::from_iter([(header::CONTENT_RANGE, value.clone()), (header::WWW_AUTHENTICATE, value)]);
        assert!(ContentRange::of(StatusCode::PARTIAL_CONTENT, &headers).is_none_or(|range| range.first < range.end));
        assert!(BearerChallenge::in_headers(&headers).is_none() || text.to_ascii_lowercase().contains("bearer"));
    }
    let reply = ProviderReply::new(StatusCode::OK, None, input, Secrets::default());
    for (expected, field) in [(Expected::Token, "access_token"), (Expected::DeviceCode, "device_code")] {
        assert!(reply.normalised(expected).ok().is_none_or(|normal| normal[field].is_string()));
    }
}

/// Neither a whole body nor a stream, however it is cut, still holds the secret.
pub fn redaction(input: &[u8]) {
    thread_local!(static SECRETS: Secrets = Secret::new(SECRET).into_iter().collect());
    let secrets = SECRETS.with(Secrets::clone);
    let holds_secret = |bytes: &[u8]| memchr::memmem::find(bytes, SECRET.as_bytes()).is_some();
    assert!(!holds_secret(secrets.redact_bytes(input).as_deref().unwrap_or(input)));

    let mut mask = StreamMask::default();
    let mut passed = Vec::new();
    for chunk in input.chunks(1 + input.len() % 13) {
        passed.extend(mask.pass(chunk.to_vec().into(), &secrets).0);
    }
    passed.extend(mask.finish());
    assert_eq!(passed.len(), input.len());
    assert_eq!(secrets.redact_bytes(&passed), None);
}
