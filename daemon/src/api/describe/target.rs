//! Finds what the start of an address names.

use crate::api::lens::Visible;
use crate::api::model::SchemaId;
use crate::api::resolve::MergedField;
use crate::api::{Api, paths, text};
use crate::error::quote_start;

pub enum Target<'v, 'a> {
    Operation(&'v Visible<'a>),
    /// A named schema, or one of its fields.
    Schema(MergedField),
}

impl Api {
    pub(super) fn target<'v, 'a>(&self, visible: &'v [Visible<'a>], asked: &str) -> Result<Target<'v, 'a>, String> {
        let (method, rest) = split_method(asked);
        let has_method =
            |it: &Visible<'_>| method.is_none_or(|method| method.eq_ignore_ascii_case(&it.operation.method));
        let candidates = || visible.iter().filter(|it| has_method(it));
        if let Some(found) = candidates().find(|it| it.operation.id == rest && !rest.is_empty()) {
            return Ok(Target::Operation(found));
        }
        if !self.is_graphql && (method.is_some() || rest.starts_with('/')) {
            if let Some(found) = paths::fitting(visible, rest).into_iter().find(|it| has_method(it)) {
                return Ok(Target::Operation(found));
            }
            return Err(miss(asked, &paths::nearest(visible, method, rest)));
        }
        // In GraphQL `Repository` is a type and `repository` a field, so exact case goes first.
        if let Some(field) = self.named_schema(asked, |name, asked| name == asked) {
            return Ok(Target::Schema(field));
        }
        if let Some(found) = candidates().find(|it| it.operation.id.eq_ignore_ascii_case(rest) && !rest.is_empty()) {
            return Ok(Target::Operation(found));
        }
        let is_alike =
            |name: &str, asked: &str| name.rsplit('.').next().is_some_and(|it| it.eq_ignore_ascii_case(asked));
        match self.named_schema(asked, is_alike) {
            Some(field) => Ok(Target::Schema(field)),
            None => Err(miss(asked, &self.nearest_names(visible, rest))),
        }
    }

    /// Takes `Name`, or `Name.field`.
    fn named_schema(&self, asked: &str, is_same: fn(&str, &str) -> bool) -> Option<MergedField> {
        let find = |asked: &str| -> Option<SchemaId> {
            let mut definitions = self.tables.definitions.iter();
            let found = definitions.find(|it| !asked.is_empty() && is_same(self.tables.text(it.name), asked));
            found.map(|definition| definition.schema)
        };
        if let Some(schema) = find(asked) {
            return Some(MergedField::unnamed(schema));
        }
        let (owner, name) = asked.rsplit_once('.')?;
        self.tables.resolve(&[find(owner)?]).fields.into_iter().find(|field| self.tables.text(field.name) == name)
    }

    fn nearest_names(&self, visible: &[Visible<'_>], asked: &str) -> String {
        let ids = visible.iter().map(|it| it.operation.id.as_str());
        let schemas = self.tables.definitions.iter().map(|definition| self.tables.text(definition.name));
        let mut names: Vec<String> = text::nearest(asked, ids.chain(schemas)).map(str::to_owned).into_iter().collect();
        names.extend(self.best(visible, asked, 2).into_iter().map(|it| it.name()));
        names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
    }
}

fn split_method(asked: &str) -> (Option<&str>, &str) {
    const METHODS: [&str; 11] =
        ["get", "post", "put", "patch", "delete", "head", "options", "trace", "query", "mutation", "subscription"];
    match asked.split_once(' ') {
        Some((word, rest)) if METHODS.contains(&word.to_lowercase().as_str()) => (Some(word), rest.trim_start()),
        _ => (None, asked),
    }
}

fn miss(asked: &str, nearest: &str) -> String {
    let advice = if nearest.is_empty() { "try `search`".to_owned() } else { format!("nearest: {nearest}") };
    format!("there is no operation or schema `{}`; {advice}", quote_start(asked))
}
