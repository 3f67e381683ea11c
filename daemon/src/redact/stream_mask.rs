//! Masking secrets in a body however it is cut into chunks. A mask is as long as what it hides.

use std::ops::Range;

use bytes::Bytes;

use super::{MARK, Secrets};

/// It holds back only an ending that could be the start of a secret, so an event is never delayed.
#[derive(Default)]
pub struct StreamMask {
    held: Vec<u8>,
}

impl StreamMask {
    /// As much as can be passed on now that `chunk` has arrived, and where in that the masks are.
    pub fn pass(&mut self, chunk: Bytes, secrets: &Secrets) -> (Bytes, Vec<Range<usize>>) {
        let mut bytes = if self.held.is_empty() { chunk } else { [&self.held, &chunk[..]].concat().into() };
        let spans = secrets.spans(&bytes);
        if !spans.is_empty() {
            let mut masked = Vec::from(bytes);
            spans.iter().for_each(|span| mask(&mut masked[span.clone()]));
            bytes = masked.into();
        }
        let unfinished = secrets.patterns().filter_map(|pattern| pattern.start_of_unfinished(&bytes)).min();
        self.held = bytes.split_off(unfinished.unwrap_or(bytes.len())).into();
        (bytes, spans)
    }

    /// What was held back, once the body has ended whole.
    pub fn finish(&mut self) -> Bytes {
        std::mem::take(&mut self.held).into()
    }
}

fn mask(secret: &mut [u8]) {
    secret.fill(b'*');
    if let Some(start) = secret.get_mut(..MARK.len()) {
        start.copy_from_slice(MARK.as_bytes());
    }
}
