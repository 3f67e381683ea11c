use base64::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use super::{MARK, Secret, Secrets, StreamMask};
use crate::fuzz::seeded;

const SECRETS: &str = r#"[a-c0-9%\\/+ "'=&é𝄞]{8,70}"#;

fn only(secret: &str) -> Secrets {
    Secret::new(secret).into_iter().collect()
}

fn redacted(secret: &str, mut text: String) -> String {
    only(secret).redact_text(&mut text);
    text
}

fn masked(secrets: &Secrets, text: &str, chunk_size: usize) -> String {
    let mut mask = StreamMask::default();
    let mut passed = Vec::new();
    for chunk in text.as_bytes().chunks(chunk_size) {
        passed.extend(mask.pass(chunk.to_vec().into(), secrets).0);
    }
    passed.extend(mask.finish());
    String::from_utf8(passed).unwrap()
}

#[test]
fn an_event_that_ends_as_a_secrets_base64_starts_is_not_held_back() {
    let start = &BASE64_STANDARD.encode("tok/en-12345")[..3];
    for end in ["\n\n", "\r\n\r\n"] {
        let event = format!("data: {start}{end}");
        assert_eq!(StreamMask::default().pass(event.clone().into(), &only("tok/en-12345")).0, event);
    }
}

#[test]
fn a_cut_does_not_tell_whether_a_guess_is_the_start_of_a_secret() {
    let after_cut = |text: &str| {
        let mut text = text.into();
        only("tok/en-12345").drop_last_word(&mut text);
        text
    };
    assert_eq!([after_cut("a tok%2Fen-1"), after_cut("a tok%2Fen-9")], [b"a "; 2]);
}

#[test]
fn a_cut_drops_lines_of_base64_but_not_other_lines() {
    let secret = "sk_live_0123456789abcdefghijklmnopqrstuv";
    let after_cut = |text: &str| {
        let mut text = text.into();
        only(secret).drop_last_word(&mut text);
        String::from_utf8(text).unwrap()
    };
    let line = &BASE64_STANDARD.encode(secret)[..48];
    for end in ["\n", "\r\n  cX", r"\n  "] {
        assert_eq!(after_cut(&format!("key: {line}{end}")), "key: ");
    }
    for whole in ["tick 1\ntick 2\n".to_owned(), format!("data: {line}\n\n")] {
        assert_eq!(after_cut(&whole), whole);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn every_spelling_is_found(secret in SECRETS) {
        let json = serde_json::to_string(&secret).unwrap();
        let json = &json[1..json.len() - 1];
        let ascii = |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04X}") };
        let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let spellings = [
            secret.clone(),
            utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string(),
            json.replace('/', r"\/"),
            json.encode_utf16().map(ascii).collect(),
            utf8_percent_encode(&form, NON_ALPHANUMERIC).to_string(),
            form,
            html_escape::encode_safe(&secret).replace('+', "&#43;"),
        ];
        for spelling in spellings {
            prop_assert_eq!(redacted(&secret, format!("<{spelling}>")), "<[redacted]>");
        }
    }

    #[test]
    fn base64_is_found_wherever_it_starts_and_wraps(
        secret in SECRETS,
        before in 0usize..60,
        width in prop_oneof![1usize..8, 8usize..80],
        end in r"\n|\r\n|\\n|\\r\\n|\\\\n|%0A|%0d%0a|&#13;\n|&#xA;|\n {2,12}|\\n\\t\\t|\r|%250D%250A|%5Cn|&amp;#13;\n|\\u000d\\u000a|%0A%20%20|%0A\+\+|&#x0A;| \r\n|\t\n |  \\n|%20%0A|\+%0A",
    ) {
        prop_assume!(end.len() <= 4 * width);
        let secrets = only(&secret);
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let encoded = engine.encode("x".repeat(before) + &secret + "xx");
            let lines: Vec<_> = encoded.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
            let text = lines.join(&end);
            prop_assert!(secrets.may_match(serde_json::to_string(&text).unwrap().as_bytes()));
            for clean in [redacted(&secret, text.clone()), masked(&secrets, &text, 1 + before)] {
                let digits_left = clean.replace(MARK, "").replace(&end, "").replace('*', "").len();
                prop_assert!(digits_left <= (before + 2) * 4 / 3 + 6, "{clean}");
            }
        }
    }

    #[test]
    fn a_stream_is_masked_the_same_however_it_is_cut(secret in SECRETS, chunk in 1usize..20) {
        let text = format!("<{}><{}>", html_escape::encode_safe(&secret), BASE64_STANDARD.encode(&secret));
        let is_masked = |part: &str| part.starts_with("[reda") || part.starts_with("****");
        let parts: Vec<_> = masked(&only(&secret), &text, chunk).split('<').map(is_masked).collect();
        prop_assert_eq!(parts, [false, true, true]);
    }
}
