//! Reads a GraphQL schema. The fields of its root types are the operations.

mod introspection;
mod sdl;

use indexmap::IndexMap;

pub use self::introspection::INTROSPECTION_QUERY;
use super::builder::Builder;
use super::model::{Field, Operation, Place, Schema, SchemaId};
use super::{Api, text};

/// Each kind of operation, and the name of its root type unless the schema gives another.
const ROOTS: [(&str, &str); 3] = [("query", "Query"), ("mutation", "Mutation"), ("subscription", "Subscription")];

/// What SDL and introspection both tell.
#[derive(Default)]
struct Declarations {
    /// Type names, by kind of operation.
    roots: IndexMap<String, String>,
    types: IndexMap<String, Type>,
}

#[derive(Default)]
struct Type {
    fields: Vec<Member>,
    values: Vec<String>,
    /// The members of a union.
    options: Vec<String>,
}

/// A field, an input field or an argument.
struct Member {
    name: String,
    description: String,
    /// Such as `[ID!]!`.
    spelling: String,
    default: String,
    is_input: bool,
    is_deprecated: bool,
    arguments: Vec<Member>,
}

impl Api {
    /// Takes SDL, or the JSON that answers [`INTROSPECTION_QUERY`].
    pub fn from_graphql(text: &str) -> Result<Api, String> {
        let text = text.trim_start_matches('\u{feff}');
        let is_json = text.trim_start().starts_with('{');
        let declarations = if is_json { introspection::read(text)? } else { sdl::read(text)? };
        let mut builder = Builder::new();
        for (name, declared) in &declarations.types {
            let schema = schema_of(&mut builder, name, declared);
            builder.define(name, name, schema);
        }
        let mut operations = Vec::new();
        for (kind, usual_name) in ROOTS {
            let name = declarations.roots.get(kind).map(String::as_str);
            let name = name.or(declarations.roots.is_empty().then_some(usual_name));
            if let Some(root) = name.and_then(|name| declarations.types.get(name)) {
                operations.extend(root.fields.iter().map(|member| operation_of(&mut builder, kind, member)));
            }
        }
        if operations.is_empty() {
            return Err("the GraphQL schema has no query, mutation or subscription fields".to_owned());
        }
        Ok(builder.finish("GraphQL API".to_owned(), true, Vec::new(), operations))
    }
}

fn schema_of(builder: &mut Builder, name: &str, declared: &Type) -> SchemaId {
    if !declared.values.is_empty() {
        let values = declared.values.iter().map(|value| builder.text(value)).collect();
        builder.schema(Schema::Enum(values))
    } else if !declared.options.is_empty() {
        let options = declared.options.iter().map(|option| spelled(builder, option)).collect();
        builder.schema(Schema::OneOf(options))
    } else if !declared.fields.is_empty() {
        object_of(builder, &declared.fields)
    } else {
        builder.scalar(name)
    }
}

fn object_of(builder: &mut Builder, members: &[Member]) -> SchemaId {
    if members.is_empty() {
        return SchemaId::ANY;
    }
    let fields = members.iter().map(|member| field_of(builder, member)).collect();
    builder.schema(Schema::Object(fields))
}

fn field_of(builder: &mut Builder, member: &Member) -> Field {
    Field {
        name: builder.text(&member.name),
        schema: spelled(builder, &member.spelling),
        required: member.is_input && member.spelling.ends_with('!') && member.default.is_empty(),
        read_only: false,
        default: builder.text(&member.default),
        note: builder.note(&member.description, member.is_deprecated),
        arguments: object_of(builder, &member.arguments),
    }
}

fn spelled(builder: &mut Builder, spelling: &str) -> SchemaId {
    let inner = builder.reference(spelling.trim_matches(['[', ']', '!']));
    let spelling = builder.text(spelling);
    builder.schema(Schema::Spelled(spelling, inner))
}

fn operation_of(builder: &mut Builder, kind: &str, member: &Member) -> Operation {
    let field = field_of(builder, member);
    let name = text::clip(&member.name, 200);
    let mut operation = Operation {
        method: kind.to_owned(),
        path: name.clone(),
        id: name,
        group: kind.to_owned(),
        is_deprecated: member.is_deprecated,
        ..Operation::default()
    };
    operation.set_prose("", &member.description);
    if field.arguments != SchemaId::ANY {
        operation.parts.push((Place::Argument, field.arguments));
    }
    operation.parts.push((Place::Response, field.schema));
    operation
}
