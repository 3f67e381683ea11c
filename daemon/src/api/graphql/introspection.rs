//! A server's own account of its schema.

use serde_json::Value;

use super::{Declarations, Member, ROOTS, Type};
use crate::error::quote_start;

/// Asks only for what every version of GraphQL has, and nests no deeper than `[[T!]!]!` needs.
pub const INTROSPECTION_QUERY: &str = "query IntrospectionQuery { __schema { \
    queryType { name } mutationType { name } subscriptionType { name } \
    types { kind name \
    fields(includeDeprecated: true) { name description isDeprecated args { ...Input } type { ...Spelling } } \
    inputFields { ...Input } enumValues { name } possibleTypes { name } } } } \
    fragment Input on __InputValue { name description defaultValue type { ...Spelling } } \
    fragment Spelling on __Type { kind name ofType { kind name ofType { kind name ofType { kind name \
    ofType { kind name ofType { kind name } } } } } }";

pub(super) fn read(json: &str) -> Result<Declarations, String> {
    let reply: Value = serde_json::from_str(json).map_err(|error| format!("the schema is not valid JSON: {error}"))?;
    let schema = &reply.get("data").unwrap_or(&reply)["__schema"];
    if !schema.is_object() {
        return Err(match reply["errors"][0]["message"].as_str() {
            Some(message) => format!("the server refused introspection: {}", quote_start(message)),
            None => "the JSON is not an introspection result: it has no `__schema`".to_owned(),
        });
    }
    let mut declarations = Declarations::default();
    for (kind, _) in ROOTS {
        if let Some(name) = schema[format!("{kind}Type").as_str()]["name"].as_str() {
            declarations.roots.insert(kind.to_owned(), name.to_owned());
        }
    }
    for source in items(&schema["types"]) {
        let fields = items(&source["fields"]).map(|field| member(field, false));
        let inputs = items(&source["inputFields"]).map(|field| member(field, true));
        let is_union = source["kind"].as_str() == Some("UNION");
        let declared = Type {
            fields: fields.chain(inputs).collect(),
            values: names(&source["enumValues"]),
            options: if is_union { names(&source["possibleTypes"]) } else { Vec::new() },
        };
        declarations.types.insert(string(&source["name"]), declared);
    }
    Ok(declarations)
}

fn member(source: &Value, is_input: bool) -> Member {
    let arguments = if is_input { Vec::new() } else { items(&source["args"]).map(|it| member(it, true)).collect() };
    Member {
        name: string(&source["name"]),
        description: string(&source["description"]),
        spelling: spelling(&source["type"]),
        default: string(&source["defaultValue"]),
        is_input,
        is_deprecated: source["isDeprecated"].as_bool() == Some(true),
        arguments,
    }
}

/// The JSON parser's limit on nesting bounds this.
fn spelling(reference: &Value) -> String {
    match reference["kind"].as_str() {
        Some("NON_NULL") => format!("{}!", spelling(&reference["ofType"])),
        Some("LIST") => format!("[{}]", spelling(&reference["ofType"])),
        _ => string(&reference["name"]),
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn names(list: &Value) -> Vec<String> {
    items(list).map(|item| string(&item["name"])).collect()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
