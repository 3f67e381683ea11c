//! Names that cannot be guessed, and fingerprints that stand in for secrets.

use sha2::{Digest, Sha256};

/// `prefix` and then `BYTES` random bytes in hex.
pub fn random<const BYTES: usize>(prefix: &str) -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    prefix.to_owned() + &hex::encode(bytes)
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// SHA-256 in hex. Each part's length is hashed too, so that no two lists share a fingerprint.
pub fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(hash.finalize())
}
