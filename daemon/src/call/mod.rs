//! One call, from its admission to its redacted reply.
//!
//! [`Services::run`] admits a call and ends it. In between, a call that sends a request describes
//! it as a [`RequestSpec`] and passes that to [`execute`], with a [`Delivery`] for the response.

mod apis;
mod approval;
mod as_curl;
mod caller;
mod cancellation;
mod content;
mod delivery;
mod errand;
mod execute;
pub(crate) mod link;
mod policy;
mod prepare;
mod services;
mod spec;
mod state;

pub use apis::{ApiSource, Apis, draw_challenge, probe};
pub use approval::{Approvals, Grant, PendingApproval, can_be_asked, decision_in, elicitation};
pub use as_curl::{Shell, as_curl};
pub use caller::{Caller, NamedCaller};
pub use cancellation::cancellation_notice;
pub use delivery::{AsStream, IntoFile, Paging, StreamedBody};
pub use errand::{Ending, Errand, FormValues, Item, Presentation, Request as ErrandRequest, Requests, Steps, Until};
pub use execute::execute;

pub use policy::Access;
pub use prepare::label;
pub use services::{CallSource, Services};
pub use spec::{Content, Data, Part, Piece, Reading, RequestSpec, Target, encode_query};
pub use state::Call;
