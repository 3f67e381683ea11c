//! `select` over XML, which an HTML parser would mangle: RSS's `<link>` has content, and `<title/>` closes itself.

use std::collections::HashMap;
use std::ops::Range;

use dom_query::{Document, NodeId, NodeRef};
use html5ever::{QualName, ns};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{Filtered, Notes, check_size, selector};

/// Each element that matches, as it was written or as its text.
pub fn select(xml: &str, css: &str, as_text: bool, notes: &mut Notes) -> Filtered {
    let document = Document::default();
    let places = build(xml, &document)?;
    let mut lines = String::new();
    for element in selector::select(&document, css, notes)? {
        lines.extend((!lines.is_empty()).then_some('\n'));
        if as_text {
            lines.push_str(words_of(element).trim());
        } else {
            lines.extend(places.get(&element.id).and_then(|place| xml.get(place.clone())));
        }
        check_size(lines.len())?;
    }
    Ok(lines)
}

/// Texts of different elements stand on lines of their own.
fn words_of(element: NodeRef<'_>) -> String {
    let mut text = String::new();
    for node in element.descendants_it() {
        if node.is_text() {
            text.push_str(&node.text());
        } else if !text.trim_end_matches([' ', '\t']).ends_with('\n') {
            text.push('\n');
        }
    }
    text
}

/// Returns where each element stands in `xml`.
fn build(xml: &str, document: &Document) -> Filtered<HashMap<NodeId, Range<usize>>> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut places = HashMap::new();
    let mut parent = document.root();
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event();
        let event = event.map_err(|error| format!("the XML is broken at byte {}: {error}", reader.error_position()))?;
        let end = reader.buffer_position() as usize;
        let text = match event {
            Event::Start(tag) => {
                let element = new_element(document, &tag);
                parent.append_child(&element);
                places.insert(element.id, start..xml.len());
                parent = element;
                continue;
            }
            Event::End(_) => {
                places.entry(parent.id).and_modify(|place| place.end = end);
                parent = parent.parent().unwrap_or(parent);
                continue;
            }
            Event::Text(_) | Event::GeneralRef(_) => {
                html_escape::decode_html_entities(xml.get(start..end).unwrap_or_default())
            }
            Event::CData(data) => data.into_inner(),
            Event::Eof => return Ok(places),
            _ => continue,
        };
        parent.append_child(&document.tree.new_text(&*text));
    }
}

/// Named as in HTML, so that letter case does not matter and `dc\:creator` selects `<dc:creator>`.
fn new_element<'d>(document: &'d Document, tag: &BytesStart<'_>) -> NodeRef<'d> {
    let name = tag.name().as_ref().to_ascii_lowercase();
    let element = document.tree.new_element_qualname(QualName::new(None, ns!(html), name.into()));
    for attribute in tag.html_attributes().flatten() {
        let value = html_escape::decode_html_entities(&attribute.value);
        element.set_attr(&attribute.key.as_ref().to_ascii_lowercase(), &value);
    }
    element
}
