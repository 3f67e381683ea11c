//! `format: "forms"`: each form as a browser would submit it untouched, ready to pass as `form`.

use serde::Serialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::controls::Kind;
use super::{Action, Form, FormEncoding, FormOwners};
use crate::filter::worker::html::page::{Node, Page};

#[derive(Serialize)]
struct Described<'p> {
    /// For `submit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'p str>,
    action: Url,
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    enctype: Option<FormEncoding>,
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    choices: Map<String, Value>,
    /// By field and value, where a label says more than its value.
    #[serde(skip_serializing_if = "Map::is_empty")]
    labels: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<&'p str>,
}

pub fn describe(page: &Page<'_>, owners: &FormOwners, within: Option<&[Node<'_>]>, url: &Url, base: &Url) -> String {
    let is_wanted = |form: &&Form<'_>| within.is_none_or(|nodes| nodes.iter().any(|node| node.holds(form.node)));
    let forms = Form::all(page, owners);
    crate::json::text(&forms.iter().filter(is_wanted).map(|form| Described::of(form, url, base)).collect::<Vec<_>>())
}

impl<'p> Described<'p> {
    fn of(form: &Form<'p>, url: &Url, base: &Url) -> Self {
        let Action { url: action, method, encoding } = form.action(None, url, base);
        let mut described = Self {
            id: form.node.attribute("id"),
            action,
            method,
            enctype: (encoding != FormEncoding::UrlEncoded).then_some(encoding),
            fields: Map::new(),
            choices: Map::new(),
            labels: Map::new(),
            files: Vec::new(),
        };
        for control in form.controls.iter().filter(|control| !control.name.is_empty()) {
            control.values().for_each(|value| add(&mut described.fields, control.name, value));
            for choice in control.choices() {
                add(&mut described.choices, control.name, &choice.value);
                if !choice.label.is_empty() && choice.label != choice.value {
                    described.labels.entry(control.name).or_insert(Value::Null)[&choice.value] =
                        choice.label.as_str().into();
                }
            }
            if matches!(control.kind, Kind::File) {
                described.files.push(control.name);
            }
        }
        described
    }
}

/// A repeated name becomes an array.
fn add(fields: &mut Map<String, Value>, name: &str, value: &str) {
    match fields.get_mut(name) {
        Some(Value::Array(values)) => values.push(value.into()),
        Some(first) => *first = json!([first.take(), value]),
        None => drop(fields.insert(name.to_owned(), value.into())),
    }
}
