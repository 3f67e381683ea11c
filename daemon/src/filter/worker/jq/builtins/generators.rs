//! Builtins that run a filter, or that can stand in a path.

use std::iter::empty;

use jaq_core::box_iter::box_once;
use jaq_core::native::{bome, v};
use jaq_core::{Bind, Exn, Native, ValX, ValXs};

use super::{Builtin, Call};
use crate::filter::worker::jq::value::{Error, Value};

pub fn all() -> Vec<Builtin> {
    let filters = |count| vec![Bind::Fun(()); count].into();
    let nothing = || Native::new(|_| Box::new(empty())).with_paths(|_| Box::new(empty()));
    let mut all: Vec<Builtin> = vec![
        ("empty", v(0), nothing()),
        // jaq's own `!empty` is no path.
        ("!nothing", v(0), nothing()),
        ("error", v(0), Native::new(|(_, input)| raise(input)).with_paths(|(_, (input, _))| raise(input))),
        ("halt", v(0), Native::new(|_| box_once(Err(Exn::halt(0))))),
        ("add", filters(1), Native::new(|call| box_once(add(call)))),
        ("!update", filters(2), Native::new(|call| box_once(update(call)))),
        ("!last_or_null", filters(1), last_or_null()),
        ("getpath", v(1), getpath()),
    ];
    all.extend(jaq_core::funs().filter_map(|(name, parameters, native)| {
        let name = match name {
            "path" | "first" | "last" => name,
            "limit" => "_limit",
            "skip" => "_skip",
            "range" => "_range",
            _ => return None,
        };
        Some((name, parameters, native))
    }));
    all
}

fn raise<'a, T: 'a>(error: Value) -> ValXs<'a, T, Value> {
    box_once(Err(Error::new(error).into()))
}

fn add((mut context, input): Call<'_>) -> ValX<'_, Value> {
    let (terms, context) = context.pop_fun();
    terms.run((context, input)).try_fold(Value::Null, |sum, term| Ok((sum + term?)?))
}

/// `places |= change`. Each place takes the change's first output, and those with none are deleted at the end.
fn update((mut context, mut whole): Call<'_>) -> ValX<'_, Value> {
    let (change, change_context) = context.pop_fun();
    let (places, places_context) = context.pop_fun();
    // With all paths found first, nothing else holds the value, and it changes in place.
    let paths = places.paths((places_context, (whole.clone(), Default::default()))).map(|place| {
        let mut path: Vec<_> = place?.1.iter().cloned().collect();
        path.reverse();
        Ok(path)
    });
    let paths = paths.collect::<ValX<'_, Vec<_>, Value>>()?;
    let mut doomed = Vec::new();
    for path in &paths {
        let mut old = whole.get_path(path)?;
        // Moved out, a container grows in place. Only a lone path may do so, since another could look there.
        let is_slice = matches!(path.last(), Some(Value::Object(_)));
        if paths.len() == 1 && !is_slice && matches!(old, Value::Array(_) | Value::Object(_)) {
            old = whole.replace_at(path, Value::Null)?;
        }
        match change.run((change_context.clone(), old)).next().transpose()? {
            Some(new) => drop(whole.replace_at(path, new)?),
            None => doomed.push(&path[..]),
        }
    }
    whole.delete_paths(doomed)?;
    Ok(whole)
}

fn last_or_null() -> Native<jaq_core::data::JustLut<Value>> {
    Native::new(|(mut context, input)| {
        let (outputs, context) = context.pop_fun();
        box_once(outputs.run((context, input)).try_fold(Value::Null, |_, output| output))
    })
    .with_paths(|(mut context, place)| {
        let (outputs, context) = context.pop_fun();
        Box::new(outputs.paths((context, place)).try_fold(None, |_, output| output.map(Some)).transpose().into_iter())
    })
}

fn getpath() -> Native<jaq_core::data::JustLut<Value>> {
    Native::new(|(mut context, input): Call<'_>| bome(context.pop_var().items().and_then(|path| input.get_path(path))))
        .with_paths(|(mut context, (input, so_far))| {
            let follow = |path: &[Value]| Ok((input.get_path(path)?, so_far.extend(path.iter().cloned())));
            box_once(context.pop_var().items().and_then(follow).map_err(Exn::from))
        })
}
