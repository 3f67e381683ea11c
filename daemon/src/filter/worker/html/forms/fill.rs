//! `submit`: filling a form in over the page's own values, and what a browser would then send.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use url::Url;

use super::controls::{Choice, Control, Kind};
use super::{Action, Form, FormEncoding, FormOwners};
use crate::error::quote_start;
use crate::filter::worker::Filtered;
use crate::filter::worker::html::page::{Node, Page};

const MOST_LISTED: usize = 40;

#[derive(Clone, Serialize, Deserialize)]
pub struct Filling {
    /// For a form or its button. With none, any form will do that has the fields.
    pub selector: Option<String>,
    /// Each field's new values.
    pub texts: Vec<(String, Vec<String>)>,
    /// The fields that are given files.
    pub files: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub url: Url,
    pub is_post: bool,
    pub encoding: FormEncoding,
    pub accept_charset: String,
    pub entries: Vec<(String, Entry)>,
}

#[derive(Serialize, Deserialize)]
pub enum Entry {
    Text(String),
    /// The place of a file field, for whatever files it is given.
    Files,
}

pub fn fill(
    page: &Page<'_>,
    owners: &FormOwners,
    selected: Option<&[Node<'_>]>,
    filling: &Filling,
    url: &Url,
    base: &Url,
) -> Filtered<Submission> {
    let mut form = choose(Form::all(page, owners), selected, filling)?;
    let is_button = |control: &&mut Control<'_>| matches!(control.kind, Kind::Button(_));
    let mut by_name: HashMap<&str, Vec<&mut Control<'_>>> = HashMap::new();
    for control in &mut form.controls {
        by_name.entry(control.name).or_default().push(control);
    }
    for name in &filling.files {
        if !by_name.get(name.as_str()).into_iter().flatten().any(|control| matches!(control.kind, Kind::File)) {
            return Err(format!("the form's field `{}` takes no file", quote_start(name)));
        }
    }
    for (name, values) in &filling.texts {
        let controls = by_name.get_mut(name.as_str()).into_iter().flatten();
        set(controls.map(|control| &mut **control).collect(), name, values)?;
    }
    let mut buttons: Vec<_> = form.controls.iter_mut().filter(is_button).collect();
    // With none named, Enter presses the first.
    let named = buttons.iter().position(|it| selected.is_some_and(|nodes| nodes.contains(&it.node)));
    let named = named.or_else(|| buttons.iter().position(|it| it.choices()[0].is_chosen));
    if named.is_none() && buttons.first().is_some_and(|enabled| Some(enabled.node) != form.first_button) {
        let others = list(buttons.iter().map(|button| &button.choices()[0].label));
        return Err(format!(
            "the form's first button is disabled, perhaps until a script runs. Send the request yourself, \
             from `format: \"forms\"`, or select another button in `submit`: {others}"
        ));
    }
    let pressed = named.unwrap_or(0);
    buttons.iter_mut().enumerate().for_each(|(index, button)| button.choices_mut()[0].is_chosen = index == pressed);
    let button = buttons.get(pressed).map(|button| button.node);
    let Action { url, method, encoding } = form.action(button, url, base);
    if method == "DIALOG" || !matches!(url.scheme(), "http" | "https") {
        return Err(
            "the form is handled by a script, and sends no request itself; look for the API that it calls".into()
        );
    }
    if !filling.files.is_empty() && (method != "POST" || encoding != FormEncoding::Multipart) {
        return Err("the form is not multipart/form-data, so a browser would send no file with it".into());
    }
    let entries = form.controls.iter().flat_map(entries_of).collect();
    Ok(Submission {
        url,
        is_post: method == "POST",
        encoding,
        accept_charset: form.node.get("accept-charset").into(),
        entries,
    })
}

/// The one form that is selected and has all the fields.
fn choose<'p>(mut forms: Vec<Form<'p>>, selected: Option<&[Node<'_>]>, filling: &Filling) -> Filtered<Form<'p>> {
    let on_page = list(forms.iter().map(selector_for));
    if let Some(nodes) = selected {
        let is_selected = |node: Node<'_>| nodes.iter().any(|it| it.at == node.at);
        forms.retain(|form| is_selected(form.node) || form.controls.iter().any(|control| is_selected(control.node)));
    }
    let names = || filling.texts.iter().map(|(name, _)| name).chain(&filling.files);
    let lacking = |form: &Form<'_>| {
        let own: HashSet<_> = form.controls.iter().map(|control| control.name).collect();
        names().filter(|name| !own.contains(name.as_str())).collect::<Vec<_>>()
    };
    forms.sort_by_cached_key(|form| (lacking(form).len(), std::cmp::Reverse(form.controls.len())));
    match &forms[..] {
        [] if on_page.is_empty() => Err("the page has no form; it may need JavaScript or a login".into()),
        [] => Err(format!("`submit` matches no form or button; the page has: {on_page}")),
        [nearest, ..] if let [name, ..] = lacking(nearest)[..] => {
            let mut fields: Vec<_> = nearest.controls.iter().map(|it| it.name).filter(|it| !it.is_empty()).collect();
            fields.dedup();
            Err(format!("the form has no field `{}`; it has: {}", quote_start(name), list(fields)))
        }
        [_, second, ..] if lacking(second).is_empty() => {
            let fitting = forms.iter().filter(|form| lacking(form).is_empty()).map(selector_for);
            Err(format!("`submit` matches several forms; name one of: {}", list(fitting)))
        }
        _ => Ok(forms.swap_remove(0)),
    }
}

fn selector_for(form: &Form<'_>) -> String {
    let named = ["id", "name", "action", "class"].into_iter().find_map(|it| Some((it, form.node.attribute(it)?)));
    named.map_or("form".into(), |(attribute, value)| format!("form[{attribute}='{value}']"))
}

/// Gives `values` to the controls of one name.
fn set(mut controls: Vec<&mut Control<'_>>, name: &str, values: &[String]) -> Filtered<()> {
    let is_drop_down = |control: &&mut Control<'_>| control.node.tag() == "select" && !control.node.has("multiple");
    if controls.len() > 1 && controls.len() == values.len() && controls.iter().all(is_drop_down) {
        return controls.into_iter().zip(values.chunks(1)).try_for_each(|(one, value)| set(vec![one], name, value));
    }
    let name = quote_start(name);
    // Rails and ASP.NET pair a checkbox with a hidden field, which stays as it is.
    if controls.iter().any(|control| !control.choices().is_empty()) {
        let takes_many = controls.iter().any(|it| matches!(it.kind, Kind::Choices { takes_many: true, .. }));
        if values.len() > 1 && !takes_many && controls.iter().filter(|it| it.node.tag() == "select").count() < 2 {
            return Err(format!("the field `{name}` takes one choice"));
        }
        let mut choices: Vec<_> = controls.iter_mut().flat_map(|control| control.choices_mut()).collect();
        choices.iter_mut().for_each(|choice| choice.is_chosen = false);
        for value in values {
            if let Some(index) = pick(&choices, value, &name)? {
                choices[index].is_chosen = true;
            }
        }
        return Ok(());
    }
    if controls.iter().all(|control| matches!(control.kind, Kind::File)) {
        return Err(format!("the field `{name}` takes a file: give it in `multipart`, as {{path}}"));
    }
    if values.len() > controls.len() {
        return Err(format!("the form has room for {} values of `{name}`", controls.len()));
    }
    for (index, control) in controls.into_iter().enumerate() {
        control.kind = Kind::Text(values.get(index).cloned().unwrap_or_default());
    }
    Ok(())
}

/// The choice that `wanted` names, by its value or else its label. `None` for no choice at all.
fn pick(choices: &[&mut Choice], wanted: &str, name: &str) -> Filtered<Option<usize>> {
    if let Some(index) = choices.iter().position(|choice| choice.value == wanted && !choice.is_chosen) {
        return Ok(Some(index));
    }
    let folded = wanted.trim().to_lowercase();
    let mut labelled =
        (0..choices.len()).filter(|at| !folded.is_empty() && choices[*at].label.to_lowercase() == folded);
    let described = || list(choices.iter().map(|choice| format!("{} ({})", choice.value, choice.label)));
    match (labelled.next(), labelled.next(), folded.as_str(), choices.len()) {
        (Some(only), None, ..) => Ok(Some(only)),
        (Some(_), Some(_), ..) => {
            Err(format!("several choices of `{name}` have that label; give a value: {}", described()))
        }
        (None, _, "true" | "on", 1) => Ok(Some(0)),
        (None, _, "", _) | (None, _, "false" | "off", 1) => Ok(None),
        _ => Err(format!("the field `{name}` has no choice `{}`; it has: {}", quote_start(wanted), described())),
    }
}

fn entries_of(control: &Control<'_>) -> Vec<(String, Entry)> {
    let name = control.name;
    match &control.kind {
        Kind::Button(button) if button.is_chosen && control.node.get("type").eq_ignore_ascii_case("image") => {
            let dot = if name.is_empty() { "" } else { "." };
            ["x", "y"].map(|axis| (format!("{name}{dot}{axis}"), Entry::Text("0".into()))).into()
        }
        _ if name.is_empty() => Vec::new(),
        Kind::File => vec![(name.into(), Entry::Files)],
        _ => {
            let with_crlf = |value: &str| value.replace("\r\n", "\n").replace(['\r', '\n'], "\r\n");
            control.values().map(|value| (name.into(), Entry::Text(with_crlf(value)))).collect()
        }
    }
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut items = items.into_iter();
    let listed: Vec<_> = items.by_ref().take(MOST_LISTED).map(|item| quote_start(item.as_ref())).collect();
    listed.join(", ") + if items.next().is_some() { ", and more: see `format: \"forms\"`" } else { "" }
}
