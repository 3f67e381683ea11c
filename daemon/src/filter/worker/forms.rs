//! `format: "forms"`: each form as a browser would submit it untouched, ready to pass as `form`.

use dom_query::{Document, NodeRef, Selection};
use serde_json::{Map, Value, json};
use url::Url;

const CONTROLS: &str = "input[name],select[name],textarea[name],button[name]";

pub fn describe(page: &Document, selected: Option<Vec<NodeRef<'_>>>, url: &Url, base: &Url) -> String {
    let within = |node: NodeRef<'_>| {
        if node.is("form") {
            vec![node.id]
        } else {
            Selection::from(node).select("form").nodes().iter().map(|it| it.id).collect()
        }
    };
    let wanted: Option<std::collections::HashSet<_>> =
        selected.map(|nodes| nodes.into_iter().flat_map(within).collect());
    let strays = page.select("[form]");
    let forms = page.select("form");
    let forms = forms.nodes().iter().filter(|form| wanted.as_ref().is_none_or(|wanted| wanted.contains(&form.id)));
    Value::Array(forms.map(|form| describe_form(form, strays.nodes(), url, base)).collect()).to_string()
}

/// `strays` are the controls that name their form by its id.
fn describe_form(form: &NodeRef<'_>, strays: &[NodeRef<'_>], url: &Url, base: &Url) -> Value {
    let action = form.attr("action").filter(|action| !action.is_empty()).and_then(|action| base.join(&action).ok());
    let mut described =
        json!({ "action": action.as_ref().unwrap_or(url), "method": form.attr_or("method", "get").to_uppercase() });
    if form.attr_or("enctype", "").eq_ignore_ascii_case("multipart/form-data") {
        described["enctype"] = "multipart/form-data".into();
    }

    let (mut fields, mut choices, mut files) = (Map::new(), Map::new(), Vec::new());
    let inside = Selection::from(*form).select(CONTROLS);
    let own = inside.nodes().iter().filter(|control| !control.has_attr("form"));
    let adopted = strays.iter().filter(|control| control.is(CONTROLS) && control.attr("form") == form.attr("id"));
    for control in own.chain(adopted).filter(|control| !control.has_attr("disabled")) {
        let name = control.attr_or("name", "").to_string();
        let value = |default| control.attr_or("value", default).to_string();
        let tag = control.node_name().unwrap_or_default();
        match (&*tag, control.attr_or("type", "").to_lowercase().as_str()) {
            (_, "reset" | "button") => {}
            ("button", _) | (_, "submit" | "image") => add(&mut choices, &name, value("")),
            (_, "file") => files.push(name),
            (_, "checkbox" | "radio") => {
                add(&mut choices, &name, value("on"));
                if control.has_attr("checked") {
                    add(&mut fields, &name, value("on"));
                }
            }
            ("textarea", _) => add(&mut fields, &name, control.text().to_string()),
            ("select", _) => {
                let options = Selection::from(*control).select("option");
                let value = |option: &NodeRef<'_>| {
                    option.attr("value").map_or_else(|| option.text().trim().to_owned(), Into::into)
                };
                let mut chosen: Vec<_> = options.nodes().iter().filter(|option| option.has_attr("selected")).collect();
                chosen.extend(options.nodes().first().filter(|_| chosen.is_empty() && !control.has_attr("multiple")));
                chosen.into_iter().for_each(|option| add(&mut fields, &name, value(option)));
                options.nodes().iter().for_each(|option| add(&mut choices, &name, value(option)));
            }
            _ => add(&mut fields, &name, value("")),
        }
    }
    described["fields"] = fields.into();
    if !choices.is_empty() {
        described["choices"] = choices.into();
    }
    if !files.is_empty() {
        described["files"] = files.into();
    }
    described
}

/// A repeated name becomes an array.
fn add(fields: &mut Map<String, Value>, name: &str, value: String) {
    match fields.get_mut(name) {
        Some(Value::Array(values)) => values.push(value.into()),
        Some(first) => *first = json!([first.take(), value]),
        None => drop(fields.insert(name.to_owned(), value.into())),
    }
}
