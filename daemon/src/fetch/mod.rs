//! The one request path. Tool calls, OAuth exchanges, jobs and the relay all come through here.
//! It runs its own redirect loop, so the guard, the jar and the credential rules see every hop.
//!
//! A *hop* is one URL on the way to the answer, and an *attempt* is one sending of a hop.

mod attempt;
mod body;
mod body_end;
mod cookies;
mod credentials;
mod decode;
mod failure;
mod fair_reads;
mod overrides;
mod pause;
mod payload;
mod pools;
mod progress;
mod range;
mod rate;
mod redirect;
mod request;
mod resolver;
mod response;
mod retry;
mod route;
mod run;
mod sender;
mod tls;
mod trace;
mod verifiers;
mod websocket;

pub use body::Body;
pub use cookies::{OwnJar, SessionCookies};
pub use credentials::{Authorizer, Credentials, ProfileRules, add_csrf_token, basic, is_secret_name};
pub use decode::{decoded, is_coded};
pub use failure::{Failure, STILL_VERIFIED};
pub use payload::{Payload, Segment};
pub use progress::{Hop, Progress};
pub use range::ContentRange;
pub use rate::RateLimiter;
pub use redirect::location as redirect_location;
pub use request::{
    Purpose, RESERVED, Request, Timeout, TimeoutKind, check_url, check_url_length, keep_for_other_origin, only_reads,
};
pub use response::{Response, headers_as_json};
pub use retry::{Retry, retry_after};
pub use run::{BodyReader, Fetch};
pub use sender::{Admission, Gate, Journal, Network, Sender};
pub use tls::TlsFiles;
pub use trace::TracedHop;
pub use websocket::{ask_for_websocket, open_websocket};
