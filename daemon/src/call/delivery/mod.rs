//! Where a response goes: into memory, into a file, or on to the caller as it arrives.

mod exchange;
mod file;
pub(crate) mod link;
mod memory;
mod messages;
mod next_page;
mod pages;
mod read_body;
mod stream;

pub use exchange::{AttemptSummary, Exchange};
pub use file::{IntoFile, refused_status};
pub use memory::{Collected, IntoMemory};
pub use messages::OverWebSocket;
pub use pages::{PagesRead, Paging};
pub use read_body::{Limits, USUAL_LIMIT};
pub use stream::{AsStream, StreamedBody};

use crate::error::Result;
use crate::fetch::Request;

pub trait Delivery: Send + 'static {
    type Delivered: Send + 'static;

    /// Makes the request suit this way of taking its response.
    fn adjust(&self, request: &mut Request);

    fn deliver(self, exchange: &mut Exchange<'_>) -> impl Future<Output = Result<Self::Delivered>> + Send;
}
