//! CSV and TSV as people save them: an array of objects, named by the header, with text values.

use std::collections::HashMap;

use csv::{ReaderBuilder, StringRecord};

use super::quotes;
use crate::config;
use crate::error::quote_start;
use crate::filter::Parse;
use crate::filter::worker::jq::{Object, Value};
use crate::filter::worker::{Filtered, Notes};

const ROWS_TO_TELL: usize = 100;
const MOST_TITLE_ROWS: usize = 20;
const OTHER_WAY: &str = "`parse: \"text\"` gives it as one string";

#[derive(Clone, Copy)]
struct Dialect {
    separator: u8,
    has_quotes: bool,
    /// The usual number of fields in a row.
    width: usize,
    /// Less those at the end that are always blank.
    used_width: usize,
}

pub fn read(text: &str, parse: Parse, notes: &mut Notes) -> Filtered<Value> {
    // Excel's way to name the separator.
    let (named, text) = match text.split_once('\n').map(|(first, rest)| (first.trim_end_matches('\r').as_bytes(), rest))
    {
        Some(([b's', b'e', b'p', b'=', separator], rest)) => (Some(std::slice::from_ref(separator)), rest),
        _ => (None, text),
    };
    let separators = named.unwrap_or(if parse == Parse::Tsv { b"\t,;|" } else { b",;\t|" });
    let tight = without_spaces_before_quotes(text, separators);
    let text = tight.as_deref().unwrap_or(text);
    let dialect = Dialect::of(text, separators, notes);
    if dialect.has_quotes
        && let Some(start) = quotes::first_stray(text, dialect.separator)
    {
        let line = config::line_of(text, Some(start..start)) + usize::from(named.is_some());
        let doubt = format!("A field on line {line} goes on after its closing quote, and may be misread");
        notes.warnings.add(format!("{doubt}; {OTHER_WAY}"));
    }
    let mut rows = dialect.rows(text);
    let Some(header) = find_header(&mut rows, dialect.used_width, notes)? else { return Ok(Vec::new().into()) };
    let rows: Vec<_> = rows.collect();
    let line_of = |row: &StringRecord| row.position().map_or(0, csv::Position::line) + u64::from(named.is_some());
    let last = rows.last().unwrap_or(&header);
    if dialect.leaves_a_quote_open(last, text) {
        return Err(format!("line {} of the table opens a quote that never closes; {OTHER_WAY}", line_of(last)));
    }
    warn_of_rows_that_are_no_data(&rows, notes);
    // Some programs end each line with a separator.
    let is_unused = |column: &usize| {
        !is_filled(&header[*column]) && rows.iter().all(|row| !row.get(*column).is_some_and(is_filled))
    };
    let width = header.len() - (0..header.len()).rev().take_while(is_unused).count();
    let has_spaced_names = width > 1 && header.iter().take(width).skip(1).all(|name| name.starts_with(' '));
    let is_spaced = has_spaced_names || tight.is_some();
    let blank = name_columns(&header.iter().take(width).collect(), notes);
    let mut objects = Vec::new();
    let mut short_lines = Vec::new();
    for row in rows {
        let line = line_of(&row);
        if row.iter().skip(blank.len()).any(is_filled) {
            let (fields, columns) = (row.len(), blank.len());
            return Err(format!("line {line} of the table has {fields} fields, and its header {columns}; {OTHER_WAY}"));
        }
        if row.len() < blank.len() {
            short_lines.push(line);
        }
        let mut object = blank.clone();
        let fields = row.iter().map(|field| if is_spaced { field.trim_start() } else { field });
        object.values_mut().iter_mut().zip(fields).for_each(|(value, field)| *value = field.into());
        objects.push(object.into());
    }
    if let Some(first) = short_lines.first() {
        let count = short_lines.len();
        notes.warnings.add(format!("{count} of the table's rows, from line {first} on, lack fields, which are null"));
    }
    Ok(objects.into())
}

/// `None` unless it is a table with a space typed after each separator.
fn without_spaces_before_quotes(text: &str, separators: &[u8]) -> Option<String> {
    let separator = separators.iter().copied().find(|separator| quotes::is_spaced(text, *separator))?;
    let tight = quotes::without_spaces_before(text, separator);
    let dialect = Dialect::of(&tight, separators, &mut Notes::default());
    (dialect.separator == separator).then_some(tight)
}

impl Dialect {
    /// The separator under which most rows are of one width. The first wins a tie.
    fn of(text: &str, separators: &[u8], notes: &mut Notes) -> Self {
        let mut fits: Vec<_> = separators.iter().map(|separator| Self::try_on(text, *separator)).collect();
        fits.sort_by_key(|(dialect, agreeing)| std::cmp::Reverse((dialect.width > 1, *agreeing, dialect.width)));
        if let [(best, most), (other, as_many), ..] = fits[..]
            && other.width > 1
            && most == as_many
        {
            let [best, other] = [best, other].map(|dialect| char::from(dialect.separator));
            notes.warnings.add(format!("The table was split at {best:?}, though {other:?} fits too; {OTHER_WAY}"));
        }
        fits[0].0
    }

    /// Also gives how many of the first rows have its width.
    fn try_on(text: &str, separator: u8) -> (Self, usize) {
        // In TSV a quote is often just a character. Only one that ends a field too is taken for quoting.
        let has_stray_quotes =
            separator == b'\t' && text.contains('\t') && quotes::first_stray(text, separator).is_some();
        let mut dialect = Self { separator, has_quotes: !has_stray_quotes, width: 1, used_width: 1 };
        let mut last_filled = 0;
        let mut widths: HashMap<usize, usize> = HashMap::new();
        for row in dialect.rows(text).take(ROWS_TO_TELL) {
            *widths.entry(row.len()).or_default() += 1;
            last_filled = last_filled.max(row.len() - row.iter().rev().take_while(|field| !is_filled(field)).count());
        }
        let (width, agreeing) = widths.into_iter().max_by_key(|(width, rows)| (*rows, *width)).unwrap_or_default();
        dialect.width = width;
        dialect.used_width = width.min(last_filled);
        (dialect, agreeing)
    }

    /// It does if it would swallow one more row.
    fn leaves_a_quote_open(self, last_row: &StringRecord, text: &str) -> bool {
        let rest = last_row.position().and_then(|start| text.get(start.byte() as usize..)).unwrap_or_default();
        self.rows(&format!("{rest}\nmore")).count() < 2
    }

    /// Those that are not blank.
    fn rows(self, text: &str) -> impl Iterator<Item = StringRecord> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.separator).quoting(self.has_quotes).has_headers(false).flexible(true);
        builder.from_reader(text.as_bytes()).into_records().flatten().filter(|row| row.iter().any(is_filled))
    }
}

/// Passes over title rows and comments.
fn find_header(
    rows: &mut impl Iterator<Item = StringRecord>,
    width: usize,
    notes: &mut Notes,
) -> Filtered<Option<StringRecord>> {
    let is_title = |row: &StringRecord| width > 1 && (row.len() < width || !row.iter().skip(1).any(is_filled));

    let mut titles = Vec::new();
    let header = loop {
        match rows.next() {
            Some(row) if is_title(&row) && titles.len() < MOST_TITLE_ROWS => titles.push(row[0].to_owned()),
            header => break header,
        }
    };
    let is_data = header.as_ref().is_some_and(|row| row.iter().all(is_number));
    let Some(title) = titles.first().map(|title| quote_start(title)) else {
        if is_data {
            notes.warnings.add(format!(
                "The table's first row was taken for its header, though it holds only numbers; {OTHER_WAY}"
            ));
        }
        return Ok(header);
    };
    if is_data || header.as_ref().is_none_or(is_title) {
        return Err(format!("the table's first row, `{title}`, does not name all {width} of its columns; {OTHER_WAY}"));
    }
    notes.warnings.add(format!("The table's header was taken from below its title, `{title}`"));
    Ok(header)
}

/// They stay in the table, since that is a guess; but a sum over them would be wrong.
fn warn_of_rows_that_are_no_data(rows: &[StringRecord], notes: &mut Notes) {
    const TOTALS: [&str; 7] = ["total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt"];
    let [first, others @ ..] = rows else { return };
    let holds_numbers =
        |column: usize| others.iter().take(ROWS_TO_TELL).all(|row| row.get(column).is_some_and(is_number));
    let heads_numbers = first.iter().enumerate().any(|(column, field)| is_filled(field) && holds_numbers(column));
    if others.len() > 1 && heads_numbers && !first.iter().any(is_number) {
        notes.warnings.add("The table's first row may be units or more of its header, not data; `.[1:]` leaves it out");
    }
    let label = others.last().and_then(|row| row.iter().find(|field| is_filled(field))).unwrap_or_default();
    if TOTALS.contains(&label.trim().trim_end_matches(':').to_lowercase().as_str()) {
        notes.warnings.add("The table's last row seems to be a total; `.[:-1]` leaves it out");
    }
}

fn is_number(field: &str) -> bool {
    field.trim().parse::<f64>().is_ok()
}

/// An object with a null for each column.
fn name_columns(header: &StringRecord, notes: &mut Notes) -> Object {
    let mut blank = Object::default();
    for (number, written) in (1..).zip(header) {
        let mut name = if is_filled(written) { written.trim().to_owned() } else { format!("column_{number}") };
        while blank.contains_key(name.as_str()) {
            name += &format!("_{number}");
            notes.warnings.add(format!("A column's name is repeated, so column {number} is `{}`", quote_start(&name)));
        }
        blank.insert(name.into(), Value::Null);
    }
    blank
}

fn is_filled(field: &str) -> bool {
    !field.trim().is_empty()
}
