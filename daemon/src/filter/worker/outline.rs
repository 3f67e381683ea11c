//! What a text that was cut holds: enough of JSON's shape to write a jq program for it, or markdown's headings.

use std::fmt::Write;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::Filtered;
use super::jq::{Value, read_json};

const LONGEST: usize = 990;
const DEEPEST: usize = 6;
const LONGEST_OF_HEADINGS: usize = 2000;
const LONGEST_HEADING: usize = 80;

/// A line such as `[offset 120] ## Usage` for each heading, down to the deepest level that fits.
pub fn of_markdown(markdown: &str) -> String {
    let mut headings: Vec<(usize, String)> = Vec::new();
    let mut is_in_heading = false;
    let mut counted_to = 0;
    let mut offset = 0;
    for (event, place) in Parser::new(markdown).into_offset_iter() {
        match (event, headings.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                offset += markdown[counted_to..place.start].chars().count();
                counted_to = place.start;
                headings.push((level as usize, format!("[offset {offset}] {} ", "#".repeat(level as usize))));
                is_in_heading = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => is_in_heading = false,
            (Event::Text(text) | Event::Code(text), Some((_, line))) if is_in_heading => {
                line.push_str(&text[..text.floor_char_boundary(LONGEST_HEADING.saturating_sub(line.len()))]);
            }
            _ => {}
        }
    }
    let down_to = |depth| {
        let lines = headings.iter().filter(|(level, _)| *level <= depth).map(|(_, line)| line.as_str());
        lines.collect::<Vec<_>>().join("\n")
    };
    // The first level with more than one heading is the least that helps.
    let least = (1..6).find(|depth| down_to(*depth).contains('\n')).unwrap_or(6);
    let fitting = (least..=6).rev().map(down_to).find(|text| text.len() <= LONGEST_OF_HEADINGS);
    shortened(fitting.unwrap_or_else(|| down_to(least)), LONGEST_OF_HEADINGS)
}

/// Such as `{total:number,items:[300×{id:number}]}`: as deep as fits.
pub fn of_json(json: &str) -> Filtered {
    let mut values = read_json(json);
    let first = values.next().ok_or("no JSON")??;
    let prefix = match values.take_while(Result::is_ok).count() {
        0 => String::new(),
        more => format!("{} lines, the first: ", more + 1),
    };
    let at_depth = |depth| {
        let mut text = prefix.clone();
        describe(&first, depth, &mut text);
        text
    };
    let fitting = (2..=DEEPEST).rev().map(at_depth).find(|text| text.len() <= LONGEST);
    Ok(shortened(fitting.unwrap_or_else(|| at_depth(1)), LONGEST))
}

fn shortened(mut text: String, longest: usize) -> String {
    if text.len() > longest {
        text.truncate(text.floor_char_boundary(longest));
        text.push('…');
    }
    text
}

fn describe(value: &Value, depth: usize, text: &mut String) {
    match value {
        Value::Array(items) => {
            let _ = write!(text, "[{}", items.len());
            if let Some(first) = items.first() {
                text.push('×');
                describe(first, depth, text);
            }
            text.push(']');
        }
        Value::Object(fields) if depth == 0 => drop(write!(text, "{{{} keys}}", fields.len())),
        Value::Object(fields) => {
            text.push('{');
            for (index, (key, field)) in fields.iter().enumerate() {
                if text.len() > LONGEST {
                    return;
                }
                let _ = write!(text, "{}{}:", if index == 0 { "" } else { "," }, key.escape_debug());
                describe(field, depth - 1, text);
            }
            text.push('}');
        }
        scalar => text.push_str(scalar.type_name()),
    }
}
