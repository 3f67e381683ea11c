//! The files that a call may read and write.

mod download_writer;
mod fence;

pub use download_writer::{BYTES_PER_WRITE, Destination, DownloadWriter};
pub use fence::{Fence, Root};
