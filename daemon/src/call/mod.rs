//! One call, from its admission to its redacted reply.
//!
//! [`Services::run`] admits a call and ends it. In between, a call that sends a request describes
//! it as a [`RequestSpec`] and passes that to [`execute`], with a [`Delivery`] for the response.

mod approval;
mod as_curl;
mod caller;
mod cancellation;
mod content;
pub(crate) mod delivery;
mod execute;
mod policy;
mod prepare;
mod services;
mod shared;
mod spec;
mod state;

pub use approval::{Approvals, ApprovedRequests, PendingApproval, can_be_asked, decision_in, elicitation};
pub use as_curl::{Shell, as_curl};
pub use caller::{Caller, NamedCaller};
pub use cancellation::cancellation_notice;
pub use delivery::{
    AsStream, AttemptSummary, Collected, IntoFile, IntoMemory, Limits, OverWebSocket, PagesRead, Paging, StreamedBody,
    USUAL_LIMIT, refused_status,
};
pub use execute::{build, execute};
pub use policy::Access;
pub use prepare::{is_write, label, url_of};
pub use services::{CallSource, Services};
pub use spec::{Content, Data, Part, Piece, Reading, RequestSpec, Target, encode_query};
pub use state::Call;
