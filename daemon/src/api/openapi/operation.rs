//! One operation: its prose, parameters, body and response.

use indexmap::IndexMap;
use serde_json::Value;

use super::{Reader, is_true, servers, string};
use crate::api::model::{Field, Operation, Place, Schema, SchemaId, TextId};
use crate::api::text;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const MOST_MEDIA_TYPES: usize = 20;
const MOST_RESPONSES: usize = 100;

/// Each value of `in`. Swagger 2 gives a form's fields as parameters.
const PLACES: [(&str, Place); 5] = [
    ("path", Place::Path),
    ("query", Place::Query),
    ("header", Place::Header),
    ("cookie", Place::Cookie),
    ("formData", Place::Body),
];

impl<'a> Reader<'a> {
    pub(super) fn operation(&mut self, method: &str, path: &str, item: &'a Value) -> Operation {
        let source = &item[method];
        let rooted = if path.starts_with('/') { path.to_owned() } else { format!("/{path}") };
        let mut operation = Operation {
            method: method.to_uppercase(),
            path: text::clip(&rooted, rooted.len()),
            id: text::clip(string(&source["operationId"]), 200),
            group: text::clip(string(&source["tags"][0]), 60),
            is_deprecated: is_true(&source["deprecated"]),
            server: servers::url(&source["servers"][0]).or_else(|| servers::url(&item["servers"][0])),
            ..Operation::default()
        };
        operation.set_prose(string(&source["summary"]), string(&source["description"]));

        let parameters = self.parameters(item, source);
        for (name, place) in PLACES {
            let here = parameters.iter().copied().filter(|parameter| location(parameter) == name);
            let fields: Vec<Field> = here.map(|parameter| self.parameter(parameter, place)).collect();
            if !fields.is_empty() {
                operation.parts.push((place, self.builder.schema(Schema::Object(fields))));
            }
        }
        self.add_body(&mut operation, source, &parameters);
        self.add_response(&mut operation, source);
        operation
    }

    /// The path's parameters, and the operation's own, which override them.
    fn parameters(&mut self, item: &'a Value, source: &'a Value) -> Vec<&'a Value> {
        let mut by_name: IndexMap<(TextId, TextId), &'a Value> = IndexMap::new();
        let shared = self.items(&item["parameters"]);
        let own = self.items(&source["parameters"]);
        for parameter in shared.iter().chain(own) {
            let parameter = self.follow(parameter);
            let key = (self.builder.text(location(parameter)), self.builder.text(name_of(parameter)));
            by_name.insert(key, parameter);
        }
        by_name.into_values().collect()
    }

    fn parameter(&mut self, parameter: &'a Value, place: Place) -> Field {
        let in_content = || best_content(parameter).map(|(_, schema)| schema);
        // In Swagger 2 a parameter is its own schema.
        let schema = parameter.get("schema").or_else(in_content).unwrap_or(parameter);
        let required = place == Place::Path || is_true(&parameter["required"]);
        let mut field = self.field(name_of(parameter), schema, required, 0);
        field.read_only = false;
        let note = self.builder.note(string(&parameter["description"]), is_true(&parameter["deprecated"]));
        if note != TextId::default() {
            field.note = note;
        }
        field
    }

    fn add_body(&mut self, operation: &mut Operation, source: &'a Value, parameters: &[&'a Value]) {
        let consumed = self.media_types(source, "consumes");
        if operation.part(Place::Body).is_some() {
            let has_file = parameters.iter().copied().any(|parameter| string(&parameter["type"]) == "file");
            let is_multipart = has_file || (consumed.contains(&MULTIPART) && !consumed.contains(&FORM));
            operation.encoding = self.builder.text(if is_multipart { MULTIPART } else { FORM });
            return;
        }
        let body = self.follow(&source["requestBody"]);
        let (encoding, schema) = if let Some(content) = best_content(body) {
            content
        } else if let Some(parameter) = parameters.iter().copied().find(|parameter| location(parameter) == "body") {
            (best_media_type(consumed), &parameter["schema"])
        } else if body["$ref"].is_string() {
            ("", body)
        } else {
            return;
        };
        operation.encoding = self.builder.text(encoding);
        operation.parts.push((Place::Body, self.schema(schema, 0)));
    }

    fn add_response(&mut self, operation: &mut Operation, source: &'a Value) {
        let responses = source["responses"].as_object().into_iter().flatten().take(MOST_RESPONSES);
        let successes = responses.filter(|(status, _)| status.starts_with(['2', '3']) || *status == "default");
        let Some((status, response)) = successes.min_by_key(|(status, _)| status.as_str()) else { return };
        let response = self.follow(response);
        let produced = best_media_type(self.media_types(source, "produces"));
        let (media_type, schema) = match best_content(response) {
            Some(content) => content,
            None if response["$ref"].is_string() => (JSON, response),
            None => (produced, &response["schema"]),
        };
        let status = text::clip(status, 10);
        let success = if media_type == JSON { status } else { format!("{status} {}", text::clip(media_type, 80)) };
        operation.success = self.builder.text(&success);
        let schema = self.schema(schema, 0);
        if schema != SchemaId::ANY {
            operation.parts.push((Place::Response, schema));
        }
    }

    /// Swagger 2's `consumes` or `produces`.
    fn media_types(&self, source: &'a Value, key: &str) -> Vec<&'a str> {
        let document: &'a Value = self.document;
        let listed = source[key].as_array().or(document[key].as_array());
        listed.into_iter().flatten().take(MOST_MEDIA_TYPES).map(string).collect()
    }
}

/// A parameter that is defined in another file is shown among the query's, under its reference.
fn location(parameter: &Value) -> &str {
    if parameter["$ref"].is_string() { "query" } else { string(&parameter["in"]) }
}

fn name_of(parameter: &Value) -> &str {
    parameter["name"].as_str().unwrap_or_else(|| string(&parameter["$ref"]))
}

/// The handiest media type that is offered, and its schema.
fn best_content(holder: &Value) -> Option<(&str, &Value)> {
    let offers = holder["content"].as_object()?.iter().take(MOST_MEDIA_TYPES);
    let (media_type, offer) = offers.min_by_key(|(media_type, _)| awkwardness(media_type))?;
    Some((media_type.as_str(), &offer["schema"]))
}

fn best_media_type(offered: Vec<&str>) -> &str {
    offered.into_iter().min_by_key(|media_type| awkwardness(media_type)).unwrap_or(JSON)
}

fn awkwardness(media_type: &str) -> u8 {
    match media_type {
        JSON => 0,
        "application/merge-patch+json" => 1,
        _ if media_type.ends_with("json") || media_type.starts_with(JSON) => 2,
        FORM => 3,
        MULTIPART => 4,
        _ => 5,
    }
}
