//! The user's `confirm` and `deny` rules, and the approvals that wait for the user's word.
//!
//! A call that needs approval ends before it has written anything, and leaves an approval here. Whoever can reach
//! the person asks them, and the call is then made again from its start.

mod consent;
mod matching;
mod pending;
mod question;

pub use consent::{ApprovedRequests, Consent};
pub use pending::{Approvals, PendingApproval};
pub use question::{can_be_asked, decision_in, elicitation};
