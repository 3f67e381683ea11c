//! Gathers what a reader finds into an [`Api`], keeping one copy of whatever repeats.

use indexmap::{IndexMap, IndexSet};

use super::model::{Definition, Operation, Schema, SchemaId, Tables, TextId};
use super::{Api, rank, text};

const LONGEST_NAME: usize = 200;
const LONGEST_NOTE: usize = 120;

pub struct Builder {
    texts: IndexSet<Box<str>>,
    schemas: IndexSet<Schema>,
    /// By reference or type name.
    definitions: IndexMap<String, Definition>,
}

impl Builder {
    pub fn new() -> Self {
        // Number 0 of each is what the ids' defaults stand for.
        Self {
            texts: IndexSet::from([Box::<str>::from("")]),
            schemas: IndexSet::from([Schema::Any]),
            definitions: IndexMap::new(),
        }
    }

    pub fn text(&mut self, text: &str) -> TextId {
        let (number, _) = self.texts.insert_full(text::clip(text, LONGEST_NAME).into_boxed_str());
        TextId(number as u32)
    }

    pub fn note(&mut self, description: &str, is_deprecated: bool) -> TextId {
        if is_deprecated {
            return self.text("Deprecated");
        }
        let plain = text::plain(description);
        self.text(&text::clip(text::first_sentence(&plain), LONGEST_NOTE))
    }

    pub fn schema(&mut self, schema: Schema) -> SchemaId {
        match schema {
            Schema::OneOf(all) | Schema::AllOf(all) if all.len() < 2 => all.first().copied().unwrap_or_default(),
            other => SchemaId(self.schemas.insert_full(other).0 as u32),
        }
    }

    pub fn scalar(&mut self, name: &str) -> SchemaId {
        let name = self.text(name);
        self.schema(Schema::Scalar(name))
    }

    /// A reference to what `define` will give, or gave, for this key.
    pub fn reference(&mut self, key: &str) -> SchemaId {
        let entry = self.definitions.entry(key.to_owned());
        let number = entry.index();
        entry.or_default();
        self.schema(Schema::Defined(number))
    }

    /// The keys are numbered in the order of their first mention.
    pub fn key(&self, number: usize) -> Option<String> {
        self.definitions.get_index(number).map(|(key, _)| key.clone())
    }

    pub fn define(&mut self, key: &str, name: &str, schema: SchemaId) {
        let name = self.text(name);
        self.definitions.insert(key.to_owned(), Definition { name, schema });
    }

    pub fn finish(self, title: String, is_graphql: bool, servers: Vec<String>, operations: Vec<Operation>) -> Api {
        let tables = Tables {
            texts: self.texts.into_iter().collect(),
            schemas: self.schemas.into_iter().collect(),
            definitions: self.definitions.into_values().collect(),
        };
        let index = rank::Index::new(&operations, &tables);
        Api { title, is_graphql, servers, operations, tables, index }
    }
}
