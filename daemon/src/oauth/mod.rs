//! The OAuth2 flows. The oauth2 crate runs each exchange, over an HTTP client of ours that sends
//! by `fetch`, behind the guard, and puts providers' replies into the form that the crate expects.

mod browser;
mod cache;
mod client;
mod device;
mod discovery;
mod endpoint;
pub(crate) mod provider_reply;
mod registration;
mod resource;
mod transport;

pub use browser::{Callback, ExpectedIssuer};
pub use cache::{obtain, run_to_the_end};
pub use client::{Grant, OAuthClient};
pub use device::{DeviceCode, DevicePoll, PollPacer};
pub use discovery::{Metadata, is_same_issuer};
pub use endpoint::Endpoint;
pub use registration::{Registration, register};
pub use resource::{BearerChallenge, ProtectedResource};
