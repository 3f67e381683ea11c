//! The builtins that are written in jq. A program is compiled with only those that it can reach.

use std::sync::LazyLock;

use jaq_core::load::parse::Def;

use super::rewrite::{self, Called};
use super::syntax;

/// Each with the names that it calls, which are all defined before it.
static DEFINITIONS: LazyLock<Vec<(Def, Called<'static>)>> = LazyLock::new(|| {
    let parsed = syntax::parse_definitions(include_str!("library.jq")).expect("the library parses");
    let rewrite = |definition| {
        let mut called = Called::new();
        (rewrite::definition(definition, &mut called), called)
    };
    parsed.into_iter().map(rewrite).collect()
});

pub fn needed_for(mut called: Called<'_>) -> Vec<Def<&str>> {
    let mut needed = Vec::new();
    for (definition, its_calls) in DEFINITIONS.iter().rev() {
        if called.contains(definition.name) {
            called.extend(its_calls);
            needed.push(definition.clone());
        }
    }
    needed.reverse();
    needed
}

/// Each one's name and number of parameters.
pub fn signatures() -> impl Iterator<Item = (&'static str, usize)> {
    DEFINITIONS.iter().map(|(definition, _)| (definition.name, definition.args.len()))
}
