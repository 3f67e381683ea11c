//! The builtins that are written in Rust. Those named with `_` serve library.jq.

/// A builtin with one output, from its input and its arguments' values.
macro_rules! builtin {
    ($name:expr, |$input:pat_param $(, $argument:ident)*| $output:expr) => {{
        const ARITY: usize = <[&str]>::len(&[$(stringify!($argument)),*]);
        let native = jaq_core::Native::new(|(mut context, $input): $crate::filter::worker::jq::builtins::Call<'_>| {
            let [$($argument),*] = $crate::filter::worker::jq::builtins::arguments::<ARITY>(&mut context);
            #[allow(clippy::redundant_closure_call, reason = "it gives `?` a scope")]
            let output: Result<_> = (|| $output)();
            jaq_core::native::bome(output.map(Value::from))
        });
        ($name, jaq_core::native::v(ARITY), native)
    }};
}

mod collections;
mod dates;
mod formats;
mod generators;
mod math;
mod patterns;
mod regex_syntax;
mod strings;

use jaq_core::data::JustLut;
use jaq_core::{Ctx, Cv, ValT};

use super::library;
use super::value::{Number, Result, Value, read_json};

type Builtin = jaq_core::native::Fun<JustLut<Value>>;
type Context<'a> = Ctx<'a, JustLut<Value>>;
type Call<'a> = Cv<'a, JustLut<Value>>;

pub fn all() -> impl Iterator<Item = Builtin> {
    let families =
        [general, generators::all, collections::all, strings::all, patterns::all, formats::all, math::all, dates::all];
    families.into_iter().flat_map(|family| family())
}

fn arguments<const N: usize>(context: &mut Context<'_>) -> [Value; N] {
    let mut values = std::array::from_fn(|_| context.pop_var());
    values.reverse();
    values
}

fn general() -> Vec<Builtin> {
    vec![
        builtin!("null", |_| Ok(Value::Null)),
        builtin!("true", |_| Ok(true)),
        builtin!("false", |_| Ok(false)),
        builtin!("not", |input| Ok(!input.as_bool())),
        builtin!("type", |input| Ok(input.type_name())),
        builtin!("_is_container", |input| Ok(matches!(input, Value::Array(_) | Value::Object(_)))),
        builtin!("tostring", |input| Ok(input.to_text())),
        builtin!("tojson", |input| Ok(input.to_string())),
        builtin!("fromjson", |input| from_json(&input)),
        builtin!("tonumber", |input| match &input {
            Value::Number(number) => Ok(number.clone()),
            _ => input.text().ok().and_then(Number::parse).ok_or_else(|| input.is_not("a number")),
        }),
        builtin!("toboolean", |input| match &input {
            Value::Bool(truth) => Ok(*truth),
            _ => input.text().ok().and_then(|text| text.parse().ok()).ok_or_else(|| input.is_not("a boolean")),
        }),
        builtin!("builtins", |_| Ok(names())),
    ]
}

fn from_json(input: &Value) -> Result {
    let mut values = read_json(input.text()?);
    match (values.next(), values.next()) {
        (Some(Ok(value)), None) => Ok(value),
        _ => Err(input.is_not("one JSON value")),
    }
}

fn names() -> Value {
    let signatures = all().map(|(name, parameters, _)| (name, parameters.len())).chain(library::signatures());
    let public = signatures.filter(|(name, _)| name.starts_with(char::is_alphabetic));
    public.map(|(name, arity)| format!("{name}/{arity}").into()).collect()
}
