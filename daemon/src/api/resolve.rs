//! What schemas say once their references are followed and the parts of each `allOf` are merged.

use indexmap::IndexMap;

use super::model::{Field, Schema, SchemaId, Tables, TextId};

const MOST_STEPS: usize = 200;
const MOST_FIELDS: usize = 5000;
const JSON_TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "object", "array"];

/// A field, with a schema from each part that describes it.
pub type MergedField = Field<Vec<SchemaId>>;

#[derive(Default)]
pub struct Resolved<'a> {
    pub name: Option<&'a str>,
    pub spelling: Option<&'a str>,
    pub fields: Vec<MergedField>,
    /// A value must fit one option of each.
    pub choices: Vec<&'a [SchemaId]>,
    /// A scalar, enum, list or map.
    pub leaf: Option<&'a Schema>,
    /// What the list or map holds.
    pub contents: Vec<SchemaId>,
}

impl Tables {
    /// What is so of a value that fits `all`.
    pub fn resolve(&self, all: &[SchemaId]) -> Resolved<'_> {
        let mut resolved = Resolved::default();
        let mut fields = IndexMap::<TextId, MergedField>::new();
        let mut room = MOST_FIELDS;
        let mut seen = Vec::new();
        let mut waiting: Vec<_> = all.iter().rev().copied().collect();
        let mut may_name = false;
        while let Some(id) = waiting.pop() {
            if seen.len() == MOST_STEPS || seen.contains(&id) {
                continue;
            }
            seen.push(id);
            // The last description of a field refines the others, so its name will do.
            may_name |= waiting.is_empty() && all.last() == Some(&id);
            match self.schemas.get(id.0 as usize) {
                None | Some(Schema::Any) => {}
                Some(Schema::Defined(number)) => {
                    let definition = self.definitions.get(*number).copied().unwrap_or_default();
                    let name = self.text(definition.name);
                    if may_name && !name.is_empty() {
                        resolved.name.get_or_insert(name);
                    }
                    waiting.push(definition.schema);
                }
                Some(Schema::Spelled(spelling, inner)) => {
                    resolved.spelling = Some(self.text(*spelling));
                    waiting.push(*inner);
                }
                Some(Schema::AllOf(all)) => {
                    // The name of one ingredient does not stand for the mixture.
                    may_name = false;
                    waiting.extend(all.iter().take(MOST_STEPS).rev());
                }
                Some(Schema::OneOf(options)) => resolved.choices.push(options),
                Some(Schema::Object(more)) => {
                    for field in more.iter().take(room) {
                        fields.entry(field.name).or_default().merge(field);
                    }
                    room = room.saturating_sub(more.len());
                }
                Some(leaf) => {
                    if let Schema::List(inner) | Schema::Map(inner) = leaf {
                        resolved.contents.push(*inner);
                    }
                    resolved.leaf = resolved.leaf.filter(|known| self.is_narrower(known, leaf)).or(Some(leaf));
                }
            }
        }
        // A bare type says less than the options do.
        resolved.leaf.take_if(|leaf| self.is_bare_type(leaf) && !resolved.choices.is_empty());
        resolved.fields = fields.into_values().collect();
        resolved
    }

    fn is_narrower(&self, ours: &Schema, theirs: &Schema) -> bool {
        match (ours, theirs) {
            (Schema::Enum(ours), Schema::Enum(theirs)) => ours.len() < theirs.len(),
            (Schema::Enum(_), Schema::Scalar(_)) => true,
            _ => self.is_bare_type(theirs) && !self.is_bare_type(ours),
        }
    }

    fn is_bare_type(&self, leaf: &Schema) -> bool {
        matches!(leaf, Schema::Scalar(name) if JSON_TYPES.contains(&self.text(*name)))
    }
}

impl MergedField {
    /// One with no name, which stands for a whole body, option or type.
    pub fn unnamed(schema: SchemaId) -> Self {
        Self { schema: vec![schema], ..Self::default() }
    }

    /// Takes in a mention of the field, which often says only that it is required.
    fn merge(&mut self, mention: &Field) {
        let is_description = mention.schema != SchemaId::ANY;
        if is_description && !self.schema.contains(&mention.schema) {
            self.schema.push(mention.schema);
        }
        self.name = mention.name;
        self.arguments = mention.arguments;
        self.required |= mention.required;
        // Documents describe a field again to make it writable.
        self.read_only = mention.read_only || (self.read_only && !is_description);
        for (known, text) in [(&mut self.default, mention.default), (&mut self.note, mention.note)] {
            if text != TextId::default() {
                *known = text;
            }
        }
    }

    /// A required field that is read-only is required only of the server.
    pub fn must_be_sent(&self) -> bool {
        self.required && !self.read_only
    }
}
