//! Reads Swagger 2, OpenAPI 3.0 and 3.1. Real documents break their own schema, so what is amiss is passed over.

mod operation;
mod schema;
mod servers;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::builder::Builder;
use super::{Api, text};

const METHODS: [&str; 9] = ["get", "post", "put", "patch", "delete", "head", "options", "trace", "query"];
const MOST_OPERATIONS: usize = 100_000;
const LONGEST_PATH: usize = 500;
const LONGEST_REFERENCE: usize = 1000;
const LONGEST_TITLE: usize = 100;
/// References let a small document stand for a vast one.
const MOST_STEPS: usize = 10_000_000;

struct Reader<'a> {
    document: &'a Value,
    builder: Builder,
    steps_left: usize,
}

impl Api {
    pub fn from_openapi(document: &Value) -> Result<Api, String> {
        let Some(paths) = document["paths"].as_object() else {
            return Err(why_no_paths(document).to_owned());
        };
        let mut reader = Reader { document, builder: Builder::new(), steps_left: MOST_STEPS };
        let mut operations = Vec::new();
        for (path, item) in paths {
            if path.starts_with("x-") || path.len() > LONGEST_PATH {
                continue;
            }
            let item = reader.follow(item);
            for method in METHODS.into_iter().filter(|method| item[*method].is_object()) {
                operations.push(reader.operation(method, path, item));
            }
            if operations.len() > MOST_OPERATIONS {
                return Err(format!("the document has more than {MOST_OPERATIONS} operations"));
            }
        }
        reader.read_definitions();
        if reader.steps_left == 0 {
            return Err("the document is too large once its references are followed".to_owned());
        }
        if operations.is_empty() && paths.values().any(|item| item["$ref"].is_string()) {
            return Err("the paths refer to other files, which are never read; bundle them into one".to_owned());
        }
        let mut servers = servers::of_document(document);
        if servers.is_empty() {
            servers.extend(operations.iter().find_map(|operation| operation.server.clone()));
        }
        Ok(reader.builder.finish(title(document), false, servers, operations))
    }
}

fn why_no_paths(document: &Value) -> &'static str {
    if document["webhooks"].is_object() {
        "the document has only webhooks, and no `paths` to call"
    } else if document.get("swaggerVersion").is_some() {
        "the document is Swagger 1; only Swagger 2 and OpenAPI 3 can be read"
    } else if document.get("openapi").is_some() || document.get("swagger").is_some() {
        "the document has no `paths`"
    } else {
        "this is not an OpenAPI document: it has no `openapi`, `swagger` or `paths`"
    }
}

fn title(document: &Value) -> String {
    let info = &document["info"];
    let title = text::clip(info["title"].as_str().unwrap_or("Untitled API"), LONGEST_TITLE);
    let version = text::clip(string(&info["version"]), LONGEST_TITLE);
    format!("{title} {version}").trim().to_owned()
}

impl<'a> Reader<'a> {
    /// Whether that much more work may be done.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.steps_left > 0
    }

    /// The items of an array, or none once the steps have run out.
    fn items(&mut self, value: &'a Value) -> &'a [Value] {
        match value {
            Value::Array(items) if self.spend(items.len()) => items.as_slice(),
            _ => &[],
        }
    }

    /// What a reference points to, if that is in this document.
    fn target(&self, reference: &str) -> Option<&'a Value> {
        if reference.len() > LONGEST_REFERENCE {
            return None;
        }
        let pointer = reference.strip_prefix('#')?;
        let document: &'a Value = self.document;
        document.pointer(&percent_decode_str(pointer).decode_utf8_lossy()).or_else(|| document.pointer(pointer))
    }

    /// The end of a chain of references, or the last one that cannot be followed.
    fn follow(&self, mut value: &'a Value) -> &'a Value {
        const LONGEST_CHAIN: usize = 8;
        for _ in 0..LONGEST_CHAIN {
            match value["$ref"].as_str().and_then(|reference| self.target(reference)) {
                Some(target) => value = target,
                None => break,
            }
        }
        value
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_true(value: &Value) -> bool {
    value.as_bool().unwrap_or_else(|| string(value) == "true")
}
