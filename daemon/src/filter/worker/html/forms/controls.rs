//! A form's controls, with the values that they start with.

use std::collections::{HashMap, HashSet};

use crate::filter::worker::html::page::Node;

pub struct Control<'p> {
    pub node: Node<'p>,
    /// Only a button may have none.
    pub name: &'p str,
    pub kind: Kind,
}

pub enum Kind {
    Text(String),
    /// A checkbox or a radio button has one choice; a `<select>` has its options.
    Choices {
        choices: Vec<Choice>,
        takes_many: bool,
    },
    Button(Choice),
    File,
}

pub struct Choice {
    pub value: String,
    pub label: String,
    pub is_chosen: bool,
}

impl<'p> Control<'p> {
    /// `None` for what is never submitted. `labels` are by the id that they are for.
    pub fn of(node: Node<'p>, labels: &HashMap<&str, Node<'p>>) -> Option<Self> {
        if !matches!(node.tag(), "input" | "select" | "textarea" | "button") || is_disabled(node) {
            return None;
        }
        let button = |label| Kind::Button(Choice { value: node.get("value").into(), label, is_chosen: false });
        let kind = match (node.tag(), node.get("type").to_ascii_lowercase().as_str()) {
            ("textarea", _) => Kind::Text(node.text()),
            ("select", _) => Kind::Choices { choices: options(node), takes_many: node.has("multiple") },
            (_, "reset" | "button") => return None,
            ("button", _) => button(node.words()),
            (_, "submit" | "image") => button(node.get("value").into()),
            (_, "file") => Kind::File,
            (_, kind @ ("checkbox" | "radio")) => {
                let by_id = node.attribute("id").filter(|id| !id.is_empty()).and_then(|id| labels.get(id).copied());
                let label = by_id.or_else(|| node.ancestors().find(|it| it.tag() == "label")).map(Node::words);
                let value = node.attribute("value").unwrap_or("on").into();
                let choice = Choice { value, label: label.unwrap_or_default(), is_chosen: node.has("checked") };
                Kind::Choices { choices: vec![choice], takes_many: kind == "checkbox" }
            }
            (_, kind) => Kind::Text(input_value(node, kind)),
        };
        let name = node.get("name");
        (!name.is_empty() || matches!(kind, Kind::Button(_))).then_some(Self { node, name, kind })
    }

    pub fn choices(&self) -> &[Choice] {
        match &self.kind {
            Kind::Choices { choices, .. } => choices,
            Kind::Button(choice) => std::slice::from_ref(choice),
            Kind::Text(_) | Kind::File => &[],
        }
    }

    pub fn choices_mut(&mut self) -> &mut [Choice] {
        match &mut self.kind {
            Kind::Choices { choices, .. } => choices,
            Kind::Button(choice) => std::slice::from_mut(choice),
            Kind::Text(_) | Kind::File => &mut [],
        }
    }

    /// What it would send as it stands.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        let text = if let Kind::Text(text) = &self.kind { Some(text.as_str()) } else { None };
        text.into_iter().chain(self.choices().iter().filter(|it| it.is_chosen).map(|it| it.value.as_str()))
    }
}

/// Enabled or not.
pub fn is_submit_button(node: Node<'_>) -> bool {
    let is_of_type = |types: [&str; 2]| types.iter().any(|it| node.get("type").eq_ignore_ascii_case(it));
    match node.tag() {
        "button" => !is_of_type(["reset", "button"]),
        "input" => is_of_type(["submit", "image"]),
        _ => false,
    }
}

/// Of the radio buttons of one name, the last that is marked wins.
pub fn leave_one_radio_checked(controls: &mut [Control<'_>]) {
    let mut checked = HashSet::new();
    for radio in controls.iter_mut().rev().filter(|it| it.node.get("type").eq_ignore_ascii_case("radio")) {
        let name = radio.name;
        for choice in radio.choices_mut() {
            choice.is_chosen = choice.is_chosen && checked.insert(name);
        }
    }
}

fn is_disabled(node: Node<'_>) -> bool {
    let disables = |it: Node<'_>| match it.tag() {
        "fieldset" => it.has("disabled") && !it.find("legend").is_some_and(|legend| legend.holds(node)),
        tag => tag == "datalist",
    };
    node.has("disabled") || node.ancestors().any(disables)
}

/// Those that are enabled.
fn options(select: Node<'_>) -> Vec<Choice> {
    let options = select.subtree().filter(|node| node.tag() == "option");
    let is_enabled = |option: &Node<'_>| !option.has("disabled") && !option.parent().has("disabled");
    let is_drop_down = select.integer("size").is_none_or(|rows| rows <= 1);
    let first = if is_drop_down { options.clone().find(is_enabled) } else { None };
    let only = options.clone().rfind(|option| option.has("selected")).or(first);
    let choice = |option: Node<'_>| {
        let text = option.text().split_ascii_whitespace().collect::<Vec<_>>().join(" ");
        Choice {
            value: option.attribute("value").map_or_else(|| text.clone(), Into::into),
            label: option.attribute("label").map_or(text, Into::into),
            is_chosen: if select.has("multiple") { option.has("selected") } else { Some(option) == only },
        }
    };
    options.filter(is_enabled).map(choice).collect()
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
