//! Escaping a body for JSON. In an MCP line it is a string inside JSON that is itself inside a
//! string, and two passes of an ordinary escaper would be most of a large call's time. So each
//! byte's spelling is asked of serde_json once, and a body takes one pass through that table.

use std::io::{self, Write};
use std::sync::LazyLock;

/// For a string in JSON.
pub static ONCE: LazyLock<Escaper> = LazyLock::new(|| Escaper::nested(1));
/// For a string in JSON that is itself a string in JSON.
pub static TWICE: LazyLock<Escaper> = LazyLock::new(|| Escaper::nested(2));

/// Copied whole, whatever its length, so that no byte costs a branch. Its last byte is its length.
type Spelling = [u8; WIDTH];

/// The longest spelling is `\\u001f`.
const WIDTH: usize = 8;
/// As many bytes as one vector instruction can examine.
const BLOCK: usize = 16;
const BYTES_PER_WRITE: usize = 512;

pub struct Escaper([Spelling; 256]);

impl Escaper {
    fn nested(depth: usize) -> Self {
        let escape = |text: Vec<u8>| {
            let quoted = serde_json::to_vec(&String::from_utf8_lossy(&text)).expect("a string is valid JSON");
            quoted[1..quoted.len() - 1].to_vec()
        };
        Self(std::array::from_fn(|byte| {
            let mut spelling = [byte as u8, 0, 0, 0, 0, 0, 0, 1];
            if !is_plain(byte as u8) {
                let escaped = (0..depth).fold(vec![byte as u8], |text, _| escape(text));
                spelling[..escaped.len()].copy_from_slice(&escaped);
                spelling[WIDTH - 1] = escaped.len() as u8;
            }
            spelling
        }))
    }

    /// How many bytes `text` takes when it is escaped.
    pub fn length(&self, text: &[u8]) -> usize {
        text.iter().map(|byte| self.width(*byte)).sum()
    }

    pub fn write(&self, text: &[u8], output: &mut impl Write) -> io::Result<()> {
        let mut escaped = [0; BYTES_PER_WRITE * WIDTH];
        text.chunks(BYTES_PER_WRITE).try_for_each(|chunk| {
            let ((blocks, rest), mut end) = (chunk.as_chunks::<BLOCK>(), 0);
            for block in blocks {
                // `&` rather than `all`, whose early exit would keep this from being vectorised.
                if block.iter().fold(true, |so_far, byte| so_far & is_plain(*byte)) {
                    escaped[end..][..BLOCK].copy_from_slice(block);
                    end += BLOCK;
                } else {
                    end = self.spell(block, &mut escaped, end);
                }
            }
            end = self.spell(rest, &mut escaped, end);
            output.write_all(&escaped[..end])
        })
    }

    #[inline]
    fn spell(&self, bytes: &[u8], escaped: &mut [u8], start: usize) -> usize {
        bytes.iter().fold(start, |end, byte| {
            escaped[end..end + WIDTH].copy_from_slice(&self.0[usize::from(*byte)]);
            end + self.width(*byte)
        })
    }

    #[inline]
    fn width(&self, byte: u8) -> usize {
        self.0[usize::from(byte)][WIDTH - 1].into()
    }
}

/// RFC 8259 §7.
#[inline]
fn is_plain(byte: u8) -> bool {
    (byte >= b' ') & (byte != b'"') & (byte != b'\\')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::{ONCE, TWICE};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_body_is_spelt_as_serde_json_would(
            body in r#"([\x00-\x1f]{0,600}|[a-zé𝄞\x7f]{0,40}|["\\]){0,9}"#,
            decoy in r#"("body":"|\\|"){0,5}"#,
        ) {
            let whole = json!({ "z": decoy, "body": body }).to_string();
            let before = format!(r#"{{"z":{},"body":""#, json!(decoy));
            let (before, after) = (before.as_bytes(), &br#""}"#[..]);

            let mut once = before.to_vec();
            ONCE.write(body.as_bytes(), &mut once).unwrap();
            prop_assert_eq!([&once, after].concat(), whole.as_bytes());
            prop_assert_eq!(ONCE.length(body.as_bytes()), once.len() - before.len());

            let mut twice = Vec::new();
            for (escaper, part) in [(&ONCE, before), (&TWICE, body.as_bytes()), (&ONCE, after)] {
                escaper.write(part, &mut twice).unwrap();
            }
            prop_assert_eq!([b"\"", &twice[..], b"\""].concat(), serde_json::to_vec(&whole).unwrap());
        }
    }
}
