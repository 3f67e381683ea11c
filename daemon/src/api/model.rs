//! What is kept of a document, whichever kind it was. Each text and each schema is held once, and known by number.

use serde::{Deserialize, Serialize};

use super::text;

/// What the allocator adds to a small block, with the pointer to it.
pub const BLOCK_OVERHEAD: usize = 40;

/// The default is the empty text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextId(pub u32);

/// The default is [`Schema::Any`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SchemaId(pub u32);

impl SchemaId {
    pub const ANY: Self = Self(0);
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Schema {
    Any,
    Scalar(TextId),
    /// Each value as it is written in a request.
    Enum(Vec<TextId>),
    List(SchemaId),
    Map(SchemaId),
    Object(Vec<Field>),
    OneOf(Vec<SchemaId>),
    AllOf(Vec<SchemaId>),
    /// The number of a [`Definition`]. Only these can form a cycle.
    Defined(usize),
    /// A GraphQL type as a query must spell it, such as `[ID!]!`, and the type inside.
    Spelled(TextId, SchemaId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Field<S = SchemaId> {
    pub name: TextId,
    pub schema: S,
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub default: TextId,
    #[serde(skip_serializing_if = "is_default")]
    pub note: TextId,
    /// In GraphQL, an object of the field's arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub arguments: SchemaId,
}

/// Fields are most of an index, and most of their parts are unused.
fn is_default<T: Default + PartialEq>(part: &T) -> bool {
    *part == T::default()
}

/// The target of a reference. It has no name if the reference points into the middle of something else.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Definition {
    pub name: TextId,
    pub schema: SchemaId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Path,
    Query,
    Header,
    Cookie,
    Body,
    Argument,
    Response,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
            Self::Body => "body",
            Self::Argument => "argument",
            Self::Response => "response",
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Operation {
    /// In GraphQL, `query`, `mutation` or `subscription`.
    pub method: String,
    /// In GraphQL, the field's name.
    pub path: String,
    pub id: String,
    pub summary: String,
    pub description: String,
    pub group: String,
    pub is_deprecated: bool,
    /// Its own server, if the document gives it one.
    pub server: Option<String>,
    /// The parameters of one place are the fields of one object.
    pub parts: Vec<(Place, SchemaId)>,
    /// The media type of the body.
    pub encoding: TextId,
    /// The status of success, and its media type unless that is JSON.
    pub success: TextId,
}

impl Operation {
    pub fn set_prose(&mut self, summary: &str, description: &str) {
        const LONGEST_SUMMARY: usize = 120;
        const LONGEST_DESCRIPTION: usize = 300;
        let summary = text::plain(summary);
        let description = text::plain(description);
        let opening = if summary.is_empty() { &description } else { &summary };
        self.summary = text::clip(text::first_sentence(opening), LONGEST_SUMMARY);
        self.description = text::clip(&description, LONGEST_DESCRIPTION);
    }

    pub fn part(&self, place: Place) -> Option<SchemaId> {
        self.parts.iter().find(|part| part.0 == place).map(|part| part.1)
    }

    pub fn inputs(&self) -> impl Iterator<Item = (Place, SchemaId)> {
        self.parts.iter().copied().filter(|part| part.0 != Place::Response)
    }

    pub fn size(&self) -> usize {
        let texts = [&self.method, &self.path, &self.id, &self.summary, &self.description, &self.group];
        size_of::<Self>() + texts.iter().map(|text| text.len() + BLOCK_OVERHEAD).sum::<usize>()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tables {
    pub texts: Vec<Box<str>>,
    pub schemas: Vec<Schema>,
    pub definitions: Vec<Definition>,
}

impl Tables {
    pub fn text(&self, id: TextId) -> &str {
        self.texts.get(id.0 as usize).map_or("", |text| &**text)
    }

    pub fn size(&self) -> usize {
        let contents = |schema: &Schema| match schema {
            Schema::Enum(values) => size_of_val(values.as_slice()),
            Schema::Object(fields) => size_of_val(fields.as_slice()),
            Schema::OneOf(all) | Schema::AllOf(all) => size_of_val(all.as_slice()),
            _ => 0,
        };
        let texts: usize = self.texts.iter().map(|text| text.len() + BLOCK_OVERHEAD).sum();
        let schemas: usize = self.schemas.iter().map(|schema| contents(schema) + BLOCK_OVERHEAD).sum();
        texts + schemas + size_of_val(self.definitions.as_slice())
    }
}
