//! A set of arguments.

use super::raw::RawArguments;
use super::schema::Schema;
use crate::error::Result;

/// A struct that `arguments!` declared.
pub trait Group: Sized {
    fn describe(schema: &mut Schema);
    fn take(given: &mut RawArguments) -> Result<Self>;

    fn schema() -> Schema {
        let mut schema = Schema::default();
        Self::describe(&mut schema);
        schema
    }
}
