//! What arguments and curl's options have in common when they describe a request.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::*;
use http::{HeaderMap, HeaderName, HeaderValue, header};

use crate::error::{Result, invalid, quote_start};

pub const FORM: &str = "application/x-www-form-urlencoded";
pub const MOST_REDIRECTS: u64 = 50;
pub const MOST_RETRIES: u64 = 100;
const MOST_HEADERS: usize = 500;

pub fn add_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let Ok(name) = HeaderName::try_from(name.trim()) else {
        return Err(invalid(format!("`{}` is not a header name: use letters, digits and hyphens", quote_start(name))));
    };
    let Ok(value) = HeaderValue::from_bytes(value.trim_matches([' ', '\t']).as_bytes()) else {
        return Err(invalid(format!(
            "the value of header `{name}` holds a line break or control character; remove it"
        )));
    };
    if headers.len() >= MOST_HEADERS {
        return Err(invalid(format!("a request takes at most {MOST_HEADERS} headers")));
    }
    // The body's framing is ours to state: a wrong length would corrupt a pooled connection.
    if name != header::CONTENT_LENGTH && name != header::TRANSFER_ENCODING {
        headers.append(name, value);
    }
    Ok(())
}

/// Takes either alphabet, with or without padding and line breaks.
pub fn decode_base64(text: &[u8]) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let standard = |byte: &u8| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    };
    LENIENT.decode(text.iter().filter(|byte| !byte.is_ascii_whitespace()).map(standard).collect::<Vec<_>>()).ok()
}
