//! `format: "forms"`: each form as a browser would submit it untouched, ready to pass as `form`.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::form_owners::FormOwners;
use super::page::{Node, Page};

#[derive(Serialize)]
struct Form {
    action: Url,
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    enctype: Option<&'static str>,
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    choices: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
}

pub fn describe(page: &Page<'_>, owners: &FormOwners, within: Option<&[Node<'_>]>, url: &Url, base: &Url) -> String {
    let mut controls = controls_by_form(page, owners);
    let is_wanted = |form: &Node<'_>| within.is_none_or(|nodes| nodes.iter().any(|node| node.holds(*form)));
    let forms = page.root().subtree().filter(|node| node.tag() == "form").filter(is_wanted);
    let forms = forms.map(|form| Form::of(form, &controls.remove(&form.id()).unwrap_or_default(), url, base));
    crate::json::text(&forms.collect::<Vec<_>>())
}

fn controls_by_form<'p>(page: &'p Page<'_>, owners: &FormOwners) -> HashMap<dom_query::NodeId, Vec<Node<'p>>> {
    let nodes = page.root().subtree();
    let by_id: HashMap<_, _> = nodes.clone().rev().filter_map(|node| Some((node.attribute("id")?, node))).collect();
    let mut controls: HashMap<_, Vec<_>> = HashMap::new();
    for control in nodes.filter(|node| is_submittable(*node)) {
        let around = || control.ancestors().find(|node| node.tag() == "form").map(Node::id);
        let owner = match control.attribute("form") {
            Some(id) => by_id.get(id).map(|form| form.id()),
            None => owners.get(&control.id()).copied().or_else(around),
        };
        if let Some(form) = owner {
            controls.entry(form).or_default().push(control);
        }
    }
    controls
}

fn is_submittable(node: Node<'_>) -> bool {
    let disables = |it: Node<'_>| match it.tag() {
        "fieldset" => it.has("disabled") && !it.find("legend").is_some_and(|legend| legend.holds(node)),
        tag => tag == "datalist",
    };
    matches!(node.tag(), "input" | "select" | "textarea" | "button")
        && !node.get("name").is_empty()
        && !node.has("disabled")
        && !node.ancestors().any(disables)
}

impl Form {
    fn of(form: Node<'_>, controls: &[Node<'_>], url: &Url, base: &Url) -> Self {
        let action = match form.get("action").trim() {
            "" => None,
            action => base.join(action).ok(),
        };
        let one_of = |attribute, known: [&'static str; 2]| {
            known.into_iter().find(|value| form.get(attribute).eq_ignore_ascii_case(value))
        };
        let mut described = Self {
            action: action.unwrap_or_else(|| url.clone()),
            method: one_of("method", ["POST", "DIALOG"]).unwrap_or("GET"),
            enctype: one_of("enctype", ["multipart/form-data", "text/plain"]),
            fields: Map::new(),
            choices: Map::new(),
            files: Vec::new(),
        };
        let checked_radios =
            controls.iter().filter(|it| it.has("checked") && it.get("type").eq_ignore_ascii_case("radio"));
        let last_checked: HashMap<_, _> = checked_radios.map(|radio| (radio.get("name"), radio.at)).collect();
        for control in controls {
            described.add_control(*control, last_checked.get(control.get("name")) == Some(&control.at));
        }
        described
    }

    fn add_control(&mut self, control: Node<'_>, is_chosen_radio: bool) {
        let name = control.get("name");
        match (control.tag(), control.get("type").to_ascii_lowercase().as_str()) {
            ("textarea", _) => add(&mut self.fields, name, control.text()),
            ("select", _) => self.add_select(control),
            (_, "reset" | "button") => {}
            ("button", _) | (_, "submit" | "image") => add(&mut self.choices, name, control.get("value")),
            (_, "file") => self.files.push(name.into()),
            (_, kind @ ("checkbox" | "radio")) => {
                let value = control.attribute("value").unwrap_or("on");
                add(&mut self.choices, name, value);
                if is_chosen_radio || (kind == "checkbox" && control.has("checked")) {
                    add(&mut self.fields, name, value);
                }
            }
            (_, kind) => add(&mut self.fields, name, input_value(control, kind)),
        }
    }

    fn add_select(&mut self, select: Node<'_>) {
        let options = select.subtree().filter(|node| node.tag() == "option");
        let is_enabled = |option: &Node<'_>| !option.has("disabled") && !option.parent().has("disabled");
        let mut chosen: Vec<_> = options.clone().filter(|option| option.has("selected")).collect();
        if !select.has("multiple") {
            let is_drop_down = select.integer("size").is_none_or(|rows| rows <= 1);
            let first = if is_drop_down { options.clone().find(is_enabled) } else { None };
            chosen = chosen.pop().or(first).into_iter().collect();
        }
        let value = |option: Node<'_>| match option.attribute("value") {
            Some(value) => value.to_owned(),
            None => option.text().split_ascii_whitespace().collect::<Vec<_>>().join(" "),
        };
        for option in chosen.into_iter().filter(is_enabled) {
            add(&mut self.fields, select.get("name"), value(option));
        }
        for option in options.filter(is_enabled) {
            add(&mut self.choices, select.get("name"), value(option));
        }
    }
}

/// An input's value, as a browser cleans it.
fn input_value(input: Node<'_>, kind: &str) -> String {
    let value = input.get("value");
    let number = |attribute| input.get(attribute).parse::<f64>().ok().filter(|number| number.is_finite());
    match kind {
        "hidden" if input.get("name").eq_ignore_ascii_case("_charset_") => "UTF-8".into(),
        "hidden" => value.into(),
        "number" if number("value").is_none() => String::new(),
        "email" | "url" => value.replace(['\r', '\n'], "").trim().into(),
        "color" if value.is_empty() => "#000000".into(),
        "color" => value.to_ascii_lowercase(),
        "range" => {
            let least = number("min").unwrap_or(0.0);
            let most = number("max").unwrap_or(100.0).max(least);
            let given = number("value").map(|value| value.clamp(least, most));
            let step = number("step").filter(|step| *step > 0.0).unwrap_or(1.0);
            given.unwrap_or(least + ((most - least) / 2.0 / step).round() * step).to_string()
        }
        _ => value.replace(['\r', '\n'], ""),
    }
}

/// A repeated name becomes an array.
fn add(fields: &mut Map<String, Value>, name: &str, value: impl Into<Value>) {
    match fields.get_mut(name) {
        Some(Value::Array(values)) => values.push(value.into()),
        Some(first) => *first = json!([first.take(), value.into()]),
        None => drop(fields.insert(name.to_owned(), value.into())),
    }
}
