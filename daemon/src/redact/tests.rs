use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use super::{Redactor, Secret};
use crate::fuzz::seeded;

fn redacted(secret: &str, mut text: String) -> String {
    Redactor::from_iter(Secret::new(secret)).redact_text(&mut text);
    text
}

#[test]
fn the_start_of_a_secret_at_a_texts_end_is_found() {
    let redactor = Redactor::from_iter(Secret::new("tok/en-12345"));
    assert_eq!(redactor.start_of_unfinished(b"a tok%2Fen-1"), Some(2));
    assert_eq!(redactor.start_of_unfinished(b"a tok/en-1."), None);
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn every_spelling_is_found(secret in r#"[a-c0-9%\\/+ "'=é𝄞]{8,20}"#) {
        let json = serde_json::to_string(&secret).unwrap();
        let json = &json[1..json.len() - 1];
        let ascii_json: String = json.encode_utf16().map(|unit| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04X}") }).collect();
        let spellings = [
            secret.clone(),
            utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string(),
            url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            json.replace('/', r"\/"),
            ascii_json,
            utf8_percent_encode(&url::form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>(), NON_ALPHANUMERIC).to_string(),
        ];
        for spelling in spellings {
            prop_assert_eq!(redacted(&secret, format!("<{spelling}>")), "<[redacted]>");
        }
    }
}
