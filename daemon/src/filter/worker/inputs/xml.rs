//! XML as JSON's values, in the shape that xq gives it: `@name` for an attribute, `#text` for text beside
//! attributes or children, and an array for a repeated child.

use std::rc::Rc;

use ecow::EcoString;

use crate::filter::worker::Filtered;
use crate::filter::worker::jq::{Object, Value};
use crate::filter::worker::xml::{Piece, pieces};

#[derive(Default)]
struct Element {
    name: EcoString,
    fields: Object,
    text: String,
}

pub fn read(xml: &str) -> Filtered<Value> {
    let mut current = Element::default();
    let mut ancestors = Vec::new();
    for piece in pieces(xml) {
        match piece?.0 {
            Piece::Start { name, attributes } => {
                let fields =
                    attributes.into_iter().map(|(name, value)| (format!("@{name}").into(), value.into())).collect();
                ancestors
                    .push(std::mem::replace(&mut current, Element { name: name.into(), fields, text: String::new() }));
            }
            Piece::Text(text) => current.text += &text,
            Piece::End => {
                let child = std::mem::replace(&mut current, ancestors.pop().unwrap_or_default());
                current.add(child);
            }
        }
    }
    if !ancestors.is_empty() || current.fields.is_empty() {
        return Err("the body is not a whole XML document".into());
    }
    Ok(current.fields.into())
}

impl Element {
    fn add(&mut self, Element { name, mut fields, text }: Element) {
        let text = Some(text.trim()).filter(|text| !text.is_empty());
        let value = if fields.is_empty() {
            text.into()
        } else {
            fields.extend(text.map(|text| ("#text".into(), text.into())));
            fields.into()
        };
        match self.fields.get_mut(&name) {
            Some(Value::Array(earlier)) => Rc::make_mut(earlier).push(value),
            Some(first) => *first = vec![std::mem::take(first), value].into(),
            None => self.fields.insert(name, value),
        }
    }
}
