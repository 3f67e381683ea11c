//! Declaring arguments. One declaration gives both the parser and the schema:
//!
//! ```text
//! arguments! {
//!     pub struct Arguments {
//!         /// What the model reads about it
//!         name: Option<String>,
//!         others: SomeOtherArguments,
//!     }
//! }
//! ```
//!
//! A field is an `Option` of a [`ArgumentType`], a required `String` or `Url`, or another such struct, whose
//! arguments then stand beside these. A field that nothing reads does not compile.
//! Parsing touches no daemon, file or database, and no message quotes a value, since it may be a secret.

mod group;
mod raw;
mod schema;
mod types;

pub use group::Group;
pub use raw::{RawArguments, missing, wrong};
pub use schema::Schema;
pub use types::{
    ArgumentType, Choice, Limit, MaybeFiller, Milliseconds, Nested, Number, Pairs, Seconds, StatusCode, check_repeats,
    choose, items, object, scalar, unquoted,
};
use url::Url;

use crate::error::Result;

/// What can be a field of such a struct.
pub trait Field: Sized {
    fn describe_as(name: &'static str, description: &'static str, schema: &mut Schema);
    fn take_as(name: &'static str, given: &mut RawArguments) -> Result<Self>;
}

impl<K: ArgumentType> Field for Option<K> {
    fn describe_as(name: &'static str, description: &'static str, schema: &mut Schema) {
        schema.add(name, K::schema(), description);
    }

    fn take_as(name: &'static str, given: &mut RawArguments) -> Result<Self> {
        match given.remove(name) {
            Some(value) => K::parse(value, &given.full_name(name)),
            None => Ok(None),
        }
    }
}

macro_rules! may_be_required {
    ($($kind:ty),*) => {$(
        impl Field for $kind {
            fn describe_as(name: &'static str, description: &'static str, schema: &mut Schema) {
                Option::<Self>::describe_as(name, description, schema);
                schema.require(name);
            }

            fn take_as(name: &'static str, given: &mut RawArguments) -> Result<Self> {
                Option::take_as(name, given)?.ok_or_else(|| missing(&given.full_name(name)))
            }
        }
    )*};
}
may_be_required!(String, Url);

macro_rules! arguments {
    (
        $(#[$about:meta])*
        $visibility:vis struct $group:ident {
            $($(#[doc = $description:literal])? $field_visibility:vis $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$about])*
        #[deny(dead_code)]
        $visibility struct $group {
            $($(#[doc = $description])? $field_visibility $field: $type,)*
        }

        #[allow(unused_variables, reason = "there may be no fields")]
        const _: () = {
            use $crate::error::Result;
            use $crate::tool::arguments::{Field, RawArguments, Group, Schema};

            impl Group for $group {
                fn describe(schema: &mut Schema) {
                    $(<$type>::describe_as(stringify!($field), concat!($($description)?).trim(), schema);)*
                }

                fn take(given: &mut RawArguments) -> Result<Self> {
                    Ok(Self { $($field: Field::take_as(stringify!($field), given)?,)* })
                }
            }

            impl Field for $group {
                fn describe_as(_: &'static str, _: &'static str, schema: &mut Schema) {
                    Self::describe(schema);
                }

                fn take_as(_: &'static str, given: &mut RawArguments) -> Result<Self> {
                    Self::take(given)
                }
            }
        };
    };
}
pub(crate) use arguments;

arguments! {
    pub struct NoArguments {}
}
