//! A schema on one line, such as `{name*:string, tags:[string], …}`.

use crate::api::model::{Schema, SchemaId, Tables};
use crate::api::resolve::{MergedField, Resolved};
use crate::api::text::clip;

/// Even required fields stop here. Each step writes something, so this also bounds the work.
const LONGEST: usize = 1200;
const DEEPEST: usize = 10;
const DEEPEST_REQUIRED: usize = 5;
const DEEPEST_NODE: usize = 2;
/// An object with no more fields than this is likely an envelope, whose contents are what matters.
const FEW_FIELDS: usize = 4;
const MORE_CHOICES: &str = " & one of …";

#[derive(Clone, Copy)]
pub struct Style {
    /// How many levels of objects show their optional fields.
    pub levels: usize,
    /// Past this many bytes, whatever is optional becomes `…`.
    pub width: usize,
    pub is_request: bool,
    /// Whether required fields are shown below `levels` too.
    pub follows_required: bool,
    /// Whether a scalar field says its type.
    pub has_types: bool,
}

impl Style {
    pub const REQUIRED: Self =
        Self { levels: 1, width: 320, is_request: true, follows_required: true, has_types: true };
    pub const OPTIONAL: Self = Self { width: 100, follows_required: false, ..Self::REQUIRED };
    pub const NARROW: Self = Self { levels: 0, width: 60, ..Self::OPTIONAL };
    pub const NAME: Self = Self { is_request: false, ..Self::NARROW };
    pub const RESPONSE: Self = Self { levels: 1, width: 300, has_types: false, ..Self::NAME };
}

pub fn write(tables: &Tables, schema: &[SchemaId], style: Style) -> String {
    let mut writer = Writer { tables, style, text: String::new() };
    writer.shape(schema, style.levels, 0);
    clip(&writer.text, LONGEST)
}

/// A field's name, marked if it takes arguments or is required.
pub fn key(tables: &Tables, field: &MergedField) -> String {
    let arguments = if field.arguments == SchemaId::ANY { "" } else { "(…)" };
    let star = if field.must_be_sent() { "*" } else { "" };
    format!("{}{arguments}{star}", tables.text(field.name))
}

struct Writer<'a> {
    tables: &'a Tables,
    style: Style,
    text: String,
}

impl Writer<'_> {
    fn is_wide(&self) -> bool {
        self.text.len() > self.style.width
    }

    fn shape(&mut self, schema: &[SchemaId], levels: usize, depth: usize) {
        if depth > DEEPEST || self.text.len() > LONGEST {
            self.text.push('…');
            return;
        }
        let tables = self.tables;
        let resolved = tables.resolve(schema);
        let is_open = levels > 0 || self.must_follow(&resolved, depth);
        if let Some(spelling) = resolved.spelling {
            self.text += spelling;
            let is_enum = matches!(resolved.leaf, Some(Schema::Enum(_)));
            let has_members = !resolved.fields.is_empty() || !resolved.choices.is_empty();
            let says_more = (is_enum && self.style.is_request) || (has_members && is_open);
            if !says_more {
                return;
            }
            self.text.push(' ');
        }
        let closed_name = if !is_open && resolved.spelling.is_none() { resolved.name } else { None };
        if !resolved.fields.is_empty() {
            if is_open {
                self.object(resolved.fields, levels, depth);
                if !resolved.choices.is_empty() {
                    self.text += MORE_CHOICES;
                }
            } else {
                self.text += closed_name.unwrap_or("{…}");
            }
        } else if let Some(leaf) = resolved.leaf {
            self.leaf(leaf, &resolved.contents, levels, depth);
        } else if resolved.choices.is_empty() {
            self.text += "any";
        } else if let Some(name) = closed_name {
            self.text += name;
        } else {
            // The members of a GraphQL union are told apart by name.
            let levels = if resolved.spelling.is_some() { 0 } else { levels };
            self.alternatives(resolved.choices[0], |writer, option| writer.shape(&[option], levels, depth + 1));
            if resolved.choices.len() > 1 {
                self.text += MORE_CHOICES;
            }
        }
    }

    fn must_follow(&self, resolved: &Resolved<'_>, depth: usize) -> bool {
        self.style.follows_required && depth < DEEPEST_REQUIRED && resolved.fields.iter().any(MergedField::must_be_sent)
    }

    fn leaf(&mut self, leaf: &Schema, contents: &[SchemaId], levels: usize, depth: usize) {
        let tables = self.tables;
        match leaf {
            Schema::Scalar(name) => self.text += tables.text(*name),
            Schema::Enum(values) => self.alternatives(values, |writer, value| writer.text += tables.text(value)),
            Schema::List(_) => self.enclosed("[", contents, "]", levels, depth),
            Schema::Map(_) => self.enclosed("{KEY:", contents, "}", levels, depth),
            _ => {}
        }
    }

    fn enclosed(&mut self, open: &str, inner: &[SchemaId], close: &str, levels: usize, depth: usize) {
        self.text += open;
        self.shape(inner, levels, depth + 1);
        self.text += close;
    }

    fn alternatives<T: Copy>(&mut self, all: &[T], write_one: impl Fn(&mut Self, T)) {
        for (position, one) in all.iter().enumerate() {
            if position > 0 {
                self.text.push('|');
                if self.is_wide() {
                    self.text.push('…');
                    return;
                }
            }
            write_one(self, *one);
        }
    }

    fn object(&mut self, mut fields: Vec<MergedField>, levels: usize, depth: usize) {
        let is_request = self.style.is_request;
        if is_request {
            fields.retain(|field| !field.read_only);
            fields.sort_by_key(|field| !field.required);
        } else {
            fields.iter_mut().for_each(|field| field.required = false);
        }
        let is_envelope = !self.style.has_types && depth == 0 && fields.len() <= FEW_FIELDS;
        let inner_levels = if is_envelope { levels } else { levels.saturating_sub(1) };
        self.text.push('{');
        for (position, field) in fields.iter().enumerate() {
            if position > 0 {
                self.text += ", ";
            }
            let is_needed = is_envelope || (is_request && field.required);
            let has_room = levels > 0 && !self.is_wide();
            if self.text.len() > LONGEST || !(is_needed || has_room) {
                self.text.push('…');
                break;
            }
            // A connection's edges are there for their nodes.
            let is_node = !is_request && depth <= DEEPEST_NODE && self.tables.text(field.name) == "node";
            self.field(field, inner_levels.max(usize::from(is_node)), depth);
        }
        self.text.push('}');
    }

    fn field(&mut self, field: &MergedField, levels: usize, depth: usize) {
        let tables = self.tables;
        self.text += &key(tables, field);
        if self.style.has_types || !is_scalar(&tables.resolve(&field.schema)) {
            self.text.push(':');
            // What an optional field requires in turn can wait until it is wanted.
            let outer = self.style;
            self.style.follows_required &= field.required;
            self.shape(&field.schema, levels, depth + 1);
            self.style = outer;
        }
    }
}

fn is_scalar(resolved: &Resolved<'_>) -> bool {
    let is_container = matches!(resolved.leaf, Some(Schema::List(_) | Schema::Map(_)));
    resolved.fields.is_empty() && resolved.choices.is_empty() && !is_container
}
