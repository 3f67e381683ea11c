//! `jq`. jaq parses and runs a program; the values, the builtins and a rewrite of the syntax tree give it
//! the meanings that jq 1.8 has.

mod builtins;
mod library;
mod rewrite;
mod syntax;
mod value;

use jaq_core::data::JustLut;
use jaq_core::load::parse::Def;
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Exn, Filter, Vars};
pub use value::{Number, Object, Value, read_json};

use super::Filtered;
use crate::error::quote_start;

const LONGEST_ERROR: usize = 400;

pub struct Program(Filter<JustLut<Value>>);

impl Program {
    pub fn compile(code: &str) -> Filtered<Self> {
        let mut called = rewrite::Called::new();
        let body = rewrite::as_jq_means_it(syntax::parse_program(code)?, &mut called);
        // jaq takes a syntax tree only as a definition, so the program becomes the last one.
        let mut definitions = library::needed_for(called);
        definitions.push(Def { name: "__program", args: Vec::new(), body });
        let arena = Arena::default();
        let modules = Loader::new(definitions).load(&arena, File { code: "__program", path: () });
        let modules = modules.map_err(|_| "`jq` does not load")?;
        Compiler::default().with_funs(builtins::all()).compile(modules).map(Self).map_err(|errors| {
            match errors.first().and_then(|(_, all)| all.first()) {
                Some((name, what)) => syntax::point_at(code, name, &format!("there is no {} `{name}`", what.as_str())),
                None => "`jq` does not compile".into(),
            }
        })
    }

    pub fn run(&self, input: Value) -> impl Iterator<Item = Filtered<Value>> {
        let context = Ctx::<JustLut<Value>>::new(&self.0.lut, Vars::new([]));
        self.0.id.run((context, input)).map(|output| output.map_err(describe))
    }
}

fn describe(exception: Exn<'_, Value>) -> String {
    let Ok(error) = exception.get_err() else {
        return "`jq` called halt; use `empty`, `first` or `limit` to stop early".into();
    };
    match error.into_val() {
        Value::Text(message) if message.len() <= LONGEST_ERROR => format!("`jq` failed: {message}"),
        other => format!("`jq` failed: {}", quote_start(&other.to_text())),
    }
}
