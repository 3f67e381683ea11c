//! Writes rows as lines, as many as fit, and names the address of the rest.

use super::STEP;
use super::shape::{self, Style};
use crate::api::model::{Place, SchemaId, Tables, TextId};
use crate::api::resolve::MergedField;

/// Leaves room, within 6,000 bytes, for the line of JSON that goes in front.
const LONGEST: usize = 5800;
/// The line that names the rest, without the address in it.
const LONGEST_CONTINUATION: usize = 70;

pub struct Page {
    pub address: String,
    pub head: String,
    pub rows: Vec<Row>,
    pub foot: String,
}

pub enum Row {
    Heading(&'static str),
    Text(String),
    /// A parameter, or a field of the body, under the heading that says whether it is required.
    Input(Place, MergedField),
    /// A field of whatever was asked for, and whether that is part of a request.
    Member(MergedField, bool),
    Argument(MergedField),
    /// A label and a shape.
    Whole(String, SchemaId, Style),
    Value(TextId),
}

/// How much is said of what is optional.
#[derive(Clone, Copy)]
pub struct Detail {
    has_notes: bool,
    style: Style,
}

impl Detail {
    pub const FULL: Self = Self { has_notes: true, style: Style::OPTIONAL };
    pub const BARE: Self = Self { has_notes: false, style: Style::OPTIONAL };
    pub const TIGHT: Self = Self { has_notes: false, style: Style::NARROW };
}

impl Page {
    pub fn write(&self, tables: &Tables, detail: Detail, from: usize) -> String {
        let room = LONGEST.saturating_sub(self.foot.len() + self.address.len() + LONGEST_CONTINUATION);
        let mut text = self.head.clone();
        for (position, row) in self.rows.iter().enumerate().skip(from) {
            let line = row.write(tables, detail);
            text.push('\n');
            if position > from && text.len() + line.len() > room {
                let left = self.rows.len() - position;
                text += &format!("{left} more lines: `{}{STEP}from {position}`", self.address);
                break;
            }
            text += &line;
        }
        if !self.foot.is_empty() {
            text.push('\n');
            text += &self.foot;
        }
        text
    }
}

impl Row {
    fn write(&self, tables: &Tables, detail: Detail) -> String {
        match self {
            Self::Heading(text) => (*text).to_owned(),
            Self::Text(text) => text.clone(),
            Self::Input(place, field) => {
                let style = if field.required { Style::REQUIRED } else { detail.style };
                let has_note = detail.has_notes || (field.required && *place != Place::Path);
                format!(" {} {}: {}", place.name(), tables.text(field.name), typed(tables, field, style, has_note))
            }
            Self::Member(field, is_request) => {
                let style = if *is_request { Style::OPTIONAL } else { Style::NAME };
                format!(" {}: {}", shape::key(tables, field), typed(tables, field, style, true))
            }
            Self::Argument(field) => {
                format!(" argument {}: {}", shape::key(tables, field), typed(tables, field, Style::OPTIONAL, true))
            }
            Self::Whole(label, schema, style) => format!("{label}{}", shape::write(tables, &[*schema], *style)),
            Self::Value(value) => format!(" {}", tables.text(*value)),
        }
    }
}

/// Such as `integer = 30 # How many on a page`.
pub fn typed(tables: &Tables, field: &MergedField, style: Style, has_note: bool) -> String {
    let mut text = shape::write(tables, &field.schema, style);
    let note = if has_note { tables.text(field.note) } else { "" };
    for (sign, addition) in [(" = ", tables.text(field.default)), (" # ", note)] {
        if !addition.is_empty() {
            text += sign;
            text += addition;
        }
    }
    text
}
