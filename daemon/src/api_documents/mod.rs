//! Finding, reading and checking the document that describes an API.

mod hint;
mod load;
mod probe;
mod source;

pub use hint::hint_for;
pub use load::{forget, load};
pub use probe::{probe, provoke_challenge};
pub use source::ApiSource;
