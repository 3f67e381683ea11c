//! The outline of a JSON text: enough of its shape to write a jq program for it.

use std::fmt::Write;

use bytes::Bytes;
use jaq_json::Val;

use super::{Filtered, values};

const LONGEST: usize = 990;
const DEEPEST: usize = 6;

/// Such as `{total:number,items:[300×{id:number}]}`: as deep as fits.
pub fn outline(json: &Bytes) -> Filtered {
    let mut values = values::parse(json);
    let first = values.next().ok_or("no JSON")??;
    let prefix = match values.take_while(Result::is_ok).count() {
        0 => String::new(),
        more => format!("{} lines, the first: ", more + 1),
    };
    let at_depth = |depth| {
        let mut text = prefix.clone();
        describe(&first, depth, &mut text);
        text
    };
    let mut text = (2..=DEEPEST).rev().map(at_depth).find(|text| text.len() <= LONGEST).unwrap_or_else(|| at_depth(1));
    if text.len() > LONGEST {
        text.truncate(text.floor_char_boundary(LONGEST));
        text.push('…');
    }
    Ok(text)
}

fn describe(value: &Val, depth: usize, text: &mut String) {
    match value {
        Val::Null => text.push_str("null"),
        Val::Bool(_) => text.push_str("boolean"),
        Val::Num(_) => text.push_str("number"),
        Val::BStr(_) | Val::TStr(_) => text.push_str("string"),
        Val::Arr(items) => {
            let _ = write!(text, "[{}", items.len());
            if let Some(first) = items.first() {
                text.push('×');
                describe(first, depth, text);
            }
            text.push(']');
        }
        Val::Obj(fields) if depth == 0 => drop(write!(text, "{{{} keys}}", fields.len())),
        Val::Obj(fields) => {
            text.push('{');
            for (index, (key, field)) in fields.iter().enumerate() {
                if text.len() > LONGEST {
                    return;
                }
                let _ = write!(text, "{}{}:", if index == 0 { "" } else { "," }, key.to_string().trim_matches('"'));
                describe(field, depth - 1, text);
            }
            text.push('}');
        }
    }
}
