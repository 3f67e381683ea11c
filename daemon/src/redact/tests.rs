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

#[test]
fn a_cut_does_not_tell_whether_a_guess_is_the_start_of_a_secret() {
    let after_cut = |text: &str| {
        let mut text = text.into();
        only("tok/en-12345").drop_last_word(&mut text);
        text
    };
    assert_eq!([after_cut("a tok%2Fen-1"), after_cut("a tok%2Fen-9")], [b"a "; 2]);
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
    fn base64_is_found_wherever_it_starts_and_wraps(secret in SECRETS, before in 0usize..60, end in r"\n|\r\n|\\n") {
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let encoded = engine.encode("x".repeat(before) + &secret + "xx");
            let lines: Vec<_> = encoded.as_bytes().chunks(60).map(String::from_utf8_lossy).collect();
            let clean = redacted(&secret, lines.join(&end));
            let digits_left = clean.replace(MARK, "").replace(&end, "").len();
            prop_assert!(digits_left <= (before + 2) * 4 / 3 + 6, "{clean}");
        }
    }

    #[test]
    fn a_stream_is_masked_the_same_however_it_is_cut(secret in SECRETS, chunk in 1usize..20) {
        let text = format!("<{}><{}>", html_escape::encode_safe(&secret), BASE64_STANDARD.encode(&secret));
        let secrets = only(&secret);
        let masked = |size: usize| {
            let mut mask = StreamMask::default();
            let chunks = text.as_bytes().chunks(size).map(|chunk| mask.pass(chunk.to_vec().into(), &secrets).0);
            let mut all = chunks.collect::<Vec<_>>().concat();
            all.extend(mask.finish());
            all.split(|byte| *byte == b'<').map(|part| part.starts_with(b"[reda") || part.starts_with(b"****")).collect::<Vec<_>>()
        };
        prop_assert_eq!(masked(chunk), [false, true, true]);
    }
}
