//! The parsers that we wrote, each with what must hold for any input. `tests/fuzz/run` drives them
//! with libFuzzer; the test below is the quick, seeded version.

use http_mcp_proto::{FromDaemon, ToDaemon, frame};
use serde_json::{Map, Value};

use crate::call::{self, next_link};
use crate::guard::{Guard, HostList};
use crate::tool::HTTP;
use crate::tool::actions::AnyAction;

/// Each parser's name, its check, and a valid input to start from.
pub type Target = (&'static str, fn(&[u8]), &'static [u8]);

pub const TARGETS: [Target; 5] = [
    ("frames", frames, b"\x01\x01\x017\x02{}"),
    (
        "arguments",
        arguments,
        br#"{"action":"post","url":"https://u:p@a.example/?q","headers":"{\"x\":1}","query":{"k":[1,true]},"json":"[1]",
            "retry":{"max":"2","on_status":[503]},"timeout":5e3,"max_pages":2,"next":".n","response_headers":["etag"]}"#,
    ),
    ("curl", curl, br#"printf %s 'AA==' | base64 -d | curl -sXPUT "a.example/?x" -H $'a: \x41\u00e9' -u u:p -m 1.5 --data-binary @-"#),
    ("links", links, br#"<https://a.example/?p=1>; title="x, \"y\""; rel=prev, </?p=3>; rel="last next""#),
    ("hosts", hosts, b"localhost:3000, *.corp.example,10.1.0.0/16,[::1]:80,::ffff:10.0.0.1"),
];

/// What decodes must encode to a frame that decodes the same.
fn frames(input: &[u8]) {
    if let Ok(message) = frame::decode::<ToDaemon<'_>>(input) {
        assert_eq!(frame::decode::<ToDaemon<'_>>(&frame::encode(&message)[4..]).unwrap(), message);
    }
    if let Ok(message) = frame::decode::<FromDaemon<'_>>(input) {
        assert_eq!(frame::decode::<FromDaemon<'_>>(&frame::encode(&message)[4..]).unwrap(), message);
    }
}

fn arguments(input: &[u8]) {
    if let Ok(values) = serde_json::from_slice::<Map<String, Value>>(input) {
        check_call(values);
    }
}

fn curl(input: &[u8]) {
    check_call(Map::from_iter([("curl".into(), String::from_utf8_lossy(input).into())]));
}

/// A request that is accepted is to an http URL; a refusal has a reason.
fn check_call(values: Map<String, Value>) {
    match HTTP.given(values).and_then(AnyAction::parse) {
        Ok(action) => {
            if let Some(call::Target::Url(url)) =
                action.errand().and_then(call::Errand::first_request).map(|spec| &spec.target)
            {
                assert!(matches!(url.scheme(), "http" | "https"), "{url}");
            }
        }
        Err(error) => assert!(!error.message.is_empty()),
    }
}

/// A link that is found stood between angle brackets, in a header that says `next`.
fn links(input: &[u8]) {
    let header = String::from_utf8_lossy(input);
    if let Some(target) = next_link(&header) {
        assert!(!target.contains('>') && header.to_ascii_lowercase().contains("next"));
    }
}

/// No list opens a name that it does not mention.
fn hosts(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(allow) = text.parse::<HostList>() {
        let admitted =
            Guard { allow, ..Guard::default() }.admit(&"http://zq7.internal/".parse().unwrap(), false).is_ok();
        assert!(!admitted || text.to_lowercase().contains("internal") || !text.is_ascii() || text.contains('%'));
    }
}

#[cfg(test)]
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(20_270_102);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::{TARGETS, seeded};

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn damaged_input_breaks_no_parser(edits in prop::collection::vec((any::<Index>(), any::<Index>(), any::<Option<u8>>()), 0..6)) {
            for (_, check, sample) in TARGETS {
                let mut input = sample.to_vec();
                for (from, to, byte) in &edits {
                    let moved = input.remove(from.index(input.len()));
                    input.insert(to.index(input.len() + 1), byte.unwrap_or(moved));
                }
                check(&input);
            }
        }
    }
}
