//! What the document suggests was wrong with a request that the server refused.

use super::lens::{Lens, Visible};
use super::model::Place;
use super::{Api, paths, text};

const MOST_NAMES_READ: usize = 100;
const MOST_FAULTS: usize = 8;
const LONGEST_NAME: usize = 60;
const LONGEST: usize = 1000;

pub struct Attempt<'a> {
    pub method: &'a str,
    /// Relative to the base URL.
    pub path: &'a str,
    pub query_names: &'a [String],
    /// The top-level fields of a JSON body or a form.
    pub body_names: &'a [String],
    pub status: u16,
}

impl Attempt<'_> {
    pub fn deserves_hint(status: u16) -> bool {
        matches!(status, 400 | 404 | 405 | 422)
    }
}

impl Api {
    /// There is none for GraphQL, whose errors already name the field.
    pub fn hint(&self, lens: &Lens<'_>, attempt: &Attempt<'_>) -> Option<String> {
        if self.is_graphql || !Attempt::deserves_hint(attempt.status) {
            return None;
        }
        let visible = self.visible(lens);
        if visible.is_empty() {
            return None;
        }
        let fitting = paths::fitting(&visible, attempt.path);
        let meant = fitting.iter().find(|it| it.operation.method.eq_ignore_ascii_case(attempt.method));
        let hint = match (meant, fitting.first()) {
            (Some(meant), _) => self.hint_for(meant, attempt),
            (None, Some(best)) => {
                let same_path = fitting.iter().filter(|it| it.path == best.path);
                let methods: Vec<&str> = same_path.map(|it| it.operation.method.as_str()).collect();
                format!("`{}` takes {}, not {}", best.path, methods.join(", "), attempt.method)
            }
            (None, None) => {
                let nearest = paths::nearest(&visible, Some(attempt.method), attempt.path);
                format!("The API's document has no such path. Nearest: {nearest}")
            }
        };
        Some(text::clip(&hint, LONGEST))
    }

    fn hint_for(&self, meant: &Visible<'_>, attempt: &Attempt<'_>) -> String {
        let name = meant.name();
        let mut faults = Vec::new();
        if meant.path.len() > 1 && meant.path.ends_with('/') != attempt.path.ends_with('/') {
            faults.push("the path differs in its final slash".to_owned());
        }
        faults.extend(self.faults(meant, Place::Query, attempt.query_names));
        faults.extend(self.faults(meant, Place::Body, attempt.body_names));
        faults.truncate(MOST_FAULTS);
        if !faults.is_empty() {
            format!("For `{name}`: {}", faults.join("; "))
        } else if attempt.status == 404 {
            format!("The path fits `{name}`, so check the values in it, and that this login may see them")
        } else {
            format!("`http_api` with the operation `{name}` shows what it takes")
        }
    }

    /// Names that seem misspelt, and then required ones that are missing.
    fn faults(&self, meant: &Visible<'_>, place: Place, sent: &[String]) -> Vec<String> {
        let Some(schema) = meant.operation.part(place) else { return Vec::new() };
        let fields = self.tables.resolve(&[schema]).fields;
        let sent: Vec<&str> = sent.iter().map(|name| before_brackets(name)).collect();
        let known: Vec<&str> = fields.iter().map(|field| before_brackets(self.tables.text(field.name))).collect();
        let mut unsent: Vec<&str> = known.iter().copied().filter(|name| !sent.contains(name)).collect();
        let place = place.name();
        let mut faults = Vec::new();
        for wrong in sent.iter().take(MOST_NAMES_READ).filter(|name| !known.contains(*name)) {
            if let Some(right) = text::nearest(wrong, unsent.iter().copied()) {
                faults.push(format!("the {place} takes `{right}`, not `{}`", text::clip(wrong, LONGEST_NAME)));
                unsent.retain(|name| *name != right);
            }
        }
        for (field, name) in fields.iter().zip(&known) {
            if field.must_be_sent() && unsent.contains(name) {
                faults.push(format!("the {place} needs `{name}`"));
            }
        }
        faults
    }
}

/// `a[b]` is a part of `a`.
fn before_brackets(name: &str) -> &str {
    name.split('[').next().unwrap_or_default()
}
