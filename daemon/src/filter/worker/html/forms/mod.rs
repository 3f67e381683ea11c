//! A page's forms, as a browser understands them.

mod controls;
mod describe;
mod fill;
mod owners;

use std::collections::HashMap;

use controls::Control;
pub use describe::describe;
pub use fill::{Entry, Filling, Submission, fill};
pub use owners::{FormOwners, parse};
use serde::{Deserialize, Serialize};
use url::Url;

use super::page::{Node, Page};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum FormEncoding {
    #[serde(rename = "application/x-www-form-urlencoded")]
    UrlEncoded,
    #[serde(rename = "multipart/form-data")]
    Multipart,
    #[serde(rename = "text/plain")]
    Plain,
}

struct Form<'p> {
    node: Node<'p>,
    /// Those that could be submitted, in order.
    controls: Vec<Control<'p>>,
    /// The one that Enter presses, unless it is disabled.
    first_button: Option<Node<'p>>,
}

/// Where a form goes, and how.
struct Action {
    url: Url,
    method: &'static str,
    encoding: FormEncoding,
}

impl<'p> Form<'p> {
    fn all(page: &'p Page<'_>, owners: &FormOwners) -> Vec<Self> {
        let nodes = page.root().subtree();
        let by_id: HashMap<_, _> = nodes.clone().rev().filter_map(|node| Some((node.attribute("id")?, node))).collect();
        let labels: HashMap<_, _> =
            nodes.clone().rev().filter(|node| node.tag() == "label").map(|it| (it.get("for"), it)).collect();
        let owner = |control: Node<'p>| {
            let around = || control.ancestors().find(|node| node.tag() == "form").map(Node::id);
            match control.attribute("form") {
                Some(id) => by_id.get(id).map(|form| form.id()),
                None => owners.get(&control.id()).copied().or_else(around),
            }
        };
        let buttons = nodes.clone().rev().filter(|node| controls::is_submit_button(*node));
        let first_buttons: HashMap<_, _> = buttons.filter_map(|button| Some((owner(button)?, button))).collect();
        let mut controls: HashMap<_, Vec<_>> = HashMap::new();
        for control in nodes.clone().filter_map(|node| Control::of(node, &labels)) {
            if let Some(form) = owner(control.node) {
                controls.entry(form).or_default().push(control);
            }
        }
        let form = |node: Node<'p>| {
            let mut controls = controls.remove(&node.id()).unwrap_or_default();
            controls::leave_one_radio_checked(&mut controls);
            Self { node, controls, first_button: first_buttons.get(&node.id()).copied() }
        };
        nodes.filter(|node| node.tag() == "form").map(form).collect()
    }

    /// A button may override each part.
    fn action(&self, button: Option<Node<'_>>, url: &Url, base: &Url) -> Action {
        let written = |name: &str| {
            button.and_then(|it| it.attribute(&format!("form{name}"))).unwrap_or(self.node.get(name)).trim()
        };
        let target =
            Some(written("action")).filter(|action| !action.is_empty()).and_then(|action| base.join(action).ok());
        Action {
            url: target.unwrap_or_else(|| url.clone()),
            method: ["POST", "DIALOG"]
                .into_iter()
                .find(|it| written("method").eq_ignore_ascii_case(it))
                .unwrap_or("GET"),
            encoding: match written("enctype").to_ascii_lowercase().as_str() {
                "multipart/form-data" => FormEncoding::Multipart,
                "text/plain" => FormEncoding::Plain,
                _ => FormEncoding::UrlEncoded,
            },
        }
    }
}
