//! What an action is.

use crate::errand::Errand;
use crate::error::Result;
use crate::reply::Output;
use crate::tool::arguments::Group;
use crate::tool::definition::Context;

pub trait Action: Sized {
    /// The values of `action` that ask for it, each with what it means.
    const NAMES: &[(&str, Self::Variant)];
    /// `()` for an action with one name.
    type Variant: Clone + 'static;
    /// Any other argument of the tool is ignored.
    type Arguments: Group;

    /// Checks the arguments against each other, and has no effect.
    fn new(variant: Self::Variant, arguments: Self::Arguments) -> Result<Self>;

    fn variant_named(name: &str) -> Option<Self::Variant> {
        Self::NAMES.iter().find(|(own, _)| *own == name).map(|(_, variant)| variant.clone())
    }

    fn perform(self, context: &Context) -> impl Future<Output = Result<Output>> + Send;

    /// What it sends, if it can run in the background.
    fn errand(&self) -> Option<&Errand> {
        None
    }
}
