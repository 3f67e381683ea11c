//! Arguments as a model sees them, in the subset of JSON Schema that all hosts load.

use serde_json::{Map, Value};

#[derive(Default)]
pub struct Schema {
    properties: Map<String, Value>,
    required: Vec<&'static str>,
}

impl Schema {
    /// Several actions may take one argument. Only one of them need describe it.
    pub fn add(&mut self, name: &str, mut schema: Value, description: &str) {
        if description.is_empty() || self.has(name) {
            return;
        }
        schema["description"] = description.into();
        self.properties.insert(name.to_owned(), schema);
    }

    pub fn require(&mut self, name: &'static str) {
        self.required.push(name);
    }

    pub fn with_none_required(self) -> Self {
        Self { required: Vec::new(), ..self }
    }

    pub fn with_only(mut self, names: &[&str]) -> Self {
        debug_assert!(names.iter().all(|name| self.has(name)), "a name is misspelt");
        self.properties.retain(|name, _| names.contains(&name.as_str()));
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.properties.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().map(String::as_str)
    }

    pub fn to_json(&self) -> Map<String, Value> {
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), self.properties.clone().into());
        if !self.required.is_empty() {
            schema.insert("required".into(), self.required.clone().into());
        }
        schema
    }
}
