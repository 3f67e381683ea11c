//! What is needed to call an operation, in few bytes. Whatever is left out has an address that can be asked for:
//! `TARGET > PART > FIELD`, and `> from N` for the rest of a long list.

mod page;
mod shape;
mod target;

use self::page::{Detail, Page, Row};
use self::shape::Style;
use self::target::Target;
use super::Api;
use super::lens::{Lens, Visible};
use super::model::{Operation, Place, Schema, SchemaId};
use super::resolve::{MergedField, Resolved};
use super::text::{clip, nearest};
use crate::error::quote_start;

const STEP: &str = " > ";
const LONGEST_ADDRESS: usize = 1000;
/// Notes and nesting are given up until an operation takes no more than this, if that can be done.
const USUAL_LENGTH: usize = 1450;

impl Api {
    pub fn describe(&self, lens: &Lens<'_>, operation: &str) -> Result<String, String> {
        if operation.len() > LONGEST_ADDRESS {
            return Err(format!("`operation` is longer than {LONGEST_ADDRESS} bytes"));
        }
        let (address, from) = split_start(operation.trim());
        let mut steps = address.split(STEP).map(str::trim);
        let first = steps.next().unwrap_or_default();
        let visible = self.visible(lens);
        let start = match self.target(&visible, first)? {
            Target::Schema(field) => Stop { field, is_request: false },
            Target::Operation(found) => match steps.next() {
                Some(step) => self.enter(found.operation, step)?,
                None => return Ok(self.describe_operation(found, from)),
            },
        };
        let end = steps.try_fold(start, |stop, step| self.step(stop, step))?;
        Ok(self.describe_stop(address, end, from))
    }

    fn describe_operation(&self, found: &Visible<'_>, from: usize) -> String {
        let operation = found.operation;
        let address = found.name();
        let head = self.head(&address, operation);
        let page = Page { head, rows: self.rows(operation), foot: operation_foot(&address, operation), address };
        let tries: &[Detail] = if from == 0 { &[Detail::FULL, Detail::BARE] } else { &[] };
        let mut texts = tries.iter().map(|detail| page.write(&self.tables, *detail, from));
        let fitting = texts.find(|text| text.len() <= USUAL_LENGTH);
        fitting.unwrap_or_else(|| page.write(&self.tables, Detail::TIGHT, from))
    }

    fn head(&self, address: &str, operation: &Operation) -> String {
        let mut lines = vec![format!("{address} {}", operation.summary).trim_end().to_owned()];
        if operation.is_deprecated {
            lines.push("Deprecated.".to_owned());
        }
        let description = operation.description.as_str();
        let after_summary = description.strip_prefix(operation.summary.as_str()).filter(|it| it.starts_with('.'));
        let more = after_summary.map_or(description, |rest| rest.trim_start_matches(['.', ' ']));
        if !more.is_empty() && more != operation.summary {
            lines.push(clip(more, 160));
        }
        let encoding = self.tables.text(operation.encoding);
        if !encoding.is_empty() {
            lines.push(format!("Body: {encoding}"));
        }
        lines.join("\n")
    }

    fn rows(&self, operation: &Operation) -> Vec<Row> {
        let mut required = Vec::new();
        let mut optional = Vec::new();
        for (place, schema) in operation.inputs() {
            let resolved = self.tables.resolve(&[schema]);
            for field in resolved.fields.iter().filter(|field| !field.read_only) {
                let rows = if field.required { &mut required } else { &mut optional };
                rows.push(Row::Input(place, field.clone()));
            }
            required.extend(choice_rows(&resolved, " body, one of:", true));
            if resolved.fields.is_empty() && resolved.choices.is_empty() {
                required.push(Row::Whole(" body: ".to_owned(), schema, Style::REQUIRED));
            }
        }
        let mut rows = Vec::new();
        for (heading, section) in [("Required:", required), ("Optional:", optional)] {
            if !section.is_empty() {
                rows.push(Row::Heading(heading));
                rows.extend(section);
            }
        }
        let returns = format!("Returns {}", self.tables.text(operation.success)).trim_end().to_owned();
        match operation.part(Place::Response) {
            Some(schema) => rows.push(Row::Whole(format!("{returns}: "), schema, Style::RESPONSE)),
            None if !self.tables.text(operation.success).is_empty() => rows.push(Row::Text(returns)),
            None => {}
        }
        rows
    }

    /// The first step into an operation names a part, or else a parameter or field of its request.
    fn enter(&self, operation: &Operation, step: &str) -> Result<Stop, String> {
        let stop_at = |(place, schema): (Place, SchemaId)| Stop {
            field: MergedField::unnamed(schema),
            is_request: place != Place::Response,
        };
        if let Some(part) = operation.parts.iter().find(|part| part.0.name().eq_ignore_ascii_case(step)) {
            return Ok(stop_at(*part));
        }
        let field = operation.inputs().find_map(|part| self.step(stop_at(part), step).ok());
        field.ok_or_else(|| {
            let parts: Vec<&str> = operation.parts.iter().map(|part| part.0.name()).collect();
            format!("the operation has no part `{}`; it has: {}", quote_start(step), parts.join(", "))
        })
    }

    fn step(&self, stop: Stop, step: &str) -> Result<Stop, String> {
        let resolved = self.contents(&stop.field.schema);
        let arguments = self.tables.resolve(&[stop.field.arguments]).fields;
        let fields = || resolved.fields.iter().chain(&arguments);
        if let Some(field) = fields().find(|field| self.tables.text(field.name) == step) {
            return Ok(Stop { field: field.clone(), ..stop });
        }
        let position = step.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        if let Some(option) = position.and_then(|position| resolved.choices.iter().copied().flatten().nth(position)) {
            return Ok(Stop { field: MergedField::unnamed(*option), ..stop });
        }
        let advice = match nearest(step, fields().map(|field| self.tables.text(field.name))) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "leave out that step to see what there is".to_owned(),
        };
        Err(format!("there is no field or option `{}`; {advice}", quote_start(step)))
    }

    /// What a schema holds, seen through any lists and maps.
    fn contents(&self, schema: &[SchemaId]) -> Resolved<'_> {
        const DEEPEST: usize = 8;
        let mut resolved = self.tables.resolve(schema);
        for _ in 0..DEEPEST {
            if resolved.contents.is_empty() || !resolved.fields.is_empty() {
                break;
            }
            resolved = self.tables.resolve(&resolved.contents);
        }
        resolved
    }

    fn describe_stop(&self, address: &str, stop: Stop, from: usize) -> String {
        let address = clip(address, LONGEST_ADDRESS);
        let mut resolved = self.contents(&stop.field.schema);
        resolved.fields.retain(|field| !(stop.is_request && field.read_only));
        resolved.fields.sort_by_key(|field| !field.required);
        let arguments = self.tables.resolve(&[stop.field.arguments]).fields;
        let mut rows: Vec<Row> = arguments.into_iter().map(Row::Argument).collect();
        rows.extend(resolved.fields.iter().map(|field| Row::Member(field.clone(), stop.is_request)));
        rows.extend(choice_rows(&resolved, "One of:", stop.is_request));
        let has_more = !rows.is_empty();
        if let Some(Schema::Enum(values)) = resolved.leaf {
            rows.extend(values.iter().map(|value| Row::Value(*value)));
        }
        let head = format!("{address}: {}", page::typed(&self.tables, &stop.field, Style::NAME, true));
        let foot =
            if has_more { format!("More: `{address}{STEP}FIELD`, or an option's number") } else { String::new() };
        Page { address, head, rows, foot }.write(&self.tables, Detail::FULL, from)
    }
}

/// Where the steps of an address have led.
struct Stop {
    field: MergedField,
    is_request: bool,
}

/// An address, and the row that its `> from N` starts at.
fn split_start(asked: &str) -> (&str, usize) {
    let split = asked.rsplit_once(" > from ").and_then(|(address, row)| Some((address, row.parse::<usize>().ok()?)));
    split.unwrap_or((asked, 0))
}

/// Each choice has the heading, and the options are numbered through.
fn choice_rows(resolved: &Resolved<'_>, heading: &'static str, is_request: bool) -> Vec<Row> {
    let style = Style { is_request, ..Style::REQUIRED };
    let mut numbers = 1..;
    let mut rows = Vec::new();
    for options in &resolved.choices {
        rows.push(Row::Heading(heading));
        let numbered = options.iter().zip(&mut numbers);
        rows.extend(numbered.map(|(option, number)| Row::Whole(format!("  {number}: "), *option, style)));
    }
    rows
}

fn operation_foot(address: &str, operation: &Operation) -> String {
    let parts: Vec<&str> = operation.parts.iter().map(|part| part.0.name()).filter(|name| *name != "path").collect();
    match parts.as_slice() {
        [] => String::new(),
        [only] => format!("More: `{address}{STEP}{only}`"),
        [first, rest @ ..] => format!("More: `{address}{STEP}{first}`, or {}", rest.join(", ")),
    }
}
