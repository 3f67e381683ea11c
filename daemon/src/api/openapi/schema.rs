//! JSON Schema, reduced to shapes. A reference is only noted when met, and read later, so cycles need no care here.

use indexmap::IndexSet;
use serde_json::Value;

use super::{Reader, is_true, string};
use crate::api::model::{Field, Schema, SchemaId};
use crate::api::text::clip;

const DEEPEST: usize = 32;
const LONGEST_VALUE: usize = 100;
/// Reading a field's prose costs about as much as this many plain steps.
const STEPS_OF_FIELD: usize = 4;
const FOLDERS_OF_NAMES: [&str; 3] = ["#/components/schemas/", "#/definitions/", "#/$defs/"];

impl<'a> Reader<'a> {
    /// Reads the target of each reference, those that turn up meanwhile included.
    pub(super) fn read_definitions(&mut self) {
        let mut number = 0;
        while let Some(reference) = self.builder.key(number) {
            if let Some(target) = self.target(&reference) {
                let schema = self.schema(target, 0);
                let name = FOLDERS_OF_NAMES.iter().find_map(|folder| reference.strip_prefix(*folder));
                let name = name.filter(|name| !name.contains('/')).unwrap_or_default();
                self.builder.define(&reference, name, schema);
            }
            number += 1;
        }
    }

    pub(super) fn schema(&mut self, source: &'a Value, depth: usize) -> SchemaId {
        if depth > DEEPEST || !source.is_object() || !self.spend(1) {
            return SchemaId::ANY;
        }
        let mut all = Vec::new();
        if let Some(reference) = source["$ref"].as_str() {
            all.push(self.reference(reference));
        }
        for ingredient in self.items(&source["allOf"]) {
            all.push(self.schema(ingredient, depth + 1));
        }
        for key in ["oneOf", "anyOf"] {
            all.push(self.options(&source[key], depth));
        }
        all.push(self.object(source, depth));
        all.retain(|schema| *schema != SchemaId::ANY);
        // Beside any of those, `type` adds nothing.
        let lists_values = source["enum"].is_array() || source.get("const").is_some();
        if all.is_empty() || source["items"].is_object() || lists_values {
            all.push(self.leaf(source, depth));
        }
        self.builder.schema(Schema::AllOf(all))
    }

    pub(super) fn field(&mut self, name: &str, source: &'a Value, required: bool, depth: usize) -> Field {
        if !self.spend(STEPS_OF_FIELD) {
            return Field::default();
        }
        let target = self.follow(source);
        let default = literal(&source["default"]).or_else(|| literal(&target["default"]));
        Field {
            name: self.builder.text(name),
            schema: self.schema(source, depth + 1),
            required,
            read_only: is_true(source.get("readOnly").unwrap_or(&target["readOnly"])),
            default: self.builder.text(&default.unwrap_or_default()),
            note: self.builder.note(string(&source["description"]), is_true(&source["deprecated"])),
            arguments: SchemaId::ANY,
        }
    }

    fn reference(&mut self, reference: &str) -> SchemaId {
        if self.target(reference).is_some() {
            return self.builder.reference(reference);
        }
        let fault = if reference.starts_with('#') { "missing" } else { "external" };
        self.builder.scalar(&format!("{fault}({})", clip(reference, LONGEST_VALUE)))
    }

    fn options(&mut self, listed: &'a Value, depth: usize) -> SchemaId {
        let mut options = IndexSet::new();
        for option in self.items(listed) {
            if string(&option["type"]) != "null" {
                options.insert(self.schema(option, depth + 1));
            }
        }
        self.builder.schema(Schema::OneOf(options.into_iter().collect()))
    }

    fn object(&mut self, source: &'a Value, depth: usize) -> SchemaId {
        let mut required: IndexSet<&str> = self.items(&source["required"]).iter().filter_map(Value::as_str).collect();
        let mut fields = Vec::new();
        for (name, property) in source["properties"].as_object().into_iter().flatten() {
            if !self.spend(1) {
                break;
            }
            let is_required = required.swap_remove(name.as_str()) || is_true(&property["required"]);
            fields.push(self.field(name, property, is_required, depth));
        }
        // The rest are defined by a neighbour in `allOf`, if at all.
        for name in required {
            fields.push(Field { name: self.builder.text(name), required: true, ..Field::default() });
        }
        if fields.is_empty() { SchemaId::ANY } else { self.builder.schema(Schema::Object(fields)) }
    }

    fn leaf(&mut self, source: &'a Value, depth: usize) -> SchemaId {
        let allowed = self.items(&source["enum"]).iter().chain(source.get("const"));
        let values: Vec<_> = allowed.filter_map(literal).map(|value| self.builder.text(&value)).collect();
        if source["items"].is_object() {
            let item = self.schema(&source["items"], depth + 1);
            return self.builder.schema(Schema::List(item));
        }
        if !values.is_empty() {
            return self.builder.schema(Schema::Enum(values));
        }
        if source["additionalProperties"].is_object() {
            let value = self.schema(&source["additionalProperties"], depth + 1);
            return self.builder.schema(Schema::Map(value));
        }
        let kinds = self.items(&source["type"]).iter().chain([&source["type"]]);
        let kinds = kinds.filter_map(Value::as_str).filter(|kind| *kind != "null");
        let scalars = kinds.map(|kind| self.builder.scalar(scalar_name(kind, string(&source["format"])))).collect();
        self.builder.schema(Schema::OneOf(scalars))
    }
}

/// A format is named only where it changes what a caller must write.
fn scalar_name<'a>(kind: &'a str, format: &'a str) -> &'a str {
    match (kind, format) {
        ("string", "date" | "date-time" | "uuid" | "binary") => format,
        ("string", "byte") => "base64",
        ("file", _) => "binary",
        _ => kind,
    }
}

fn literal(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(Value::String(clip(text, LONGEST_VALUE)).to_string()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}
