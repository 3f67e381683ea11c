//! `select` over XML, which an HTML parser would mangle: RSS's `<link>` has content, and `<title/>` closes itself.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use dom_query::{Document, NodeId, NodeRef};
use html5ever::{QualName, ns};
use quick_xml::Reader;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};

use super::xml_entities::Entities;
use super::{Filtered, Notes, check_size, selector};

/// Each element that matches, as it was written or as its text.
pub fn select(xml: &str, css: &str, as_text: bool, notes: &mut Notes) -> Filtered {
    let document = Document::default();
    let places = build(xml, &document)?;
    let mut lines = String::new();
    for element in selector::select(&document, css, notes)? {
        if !lines.is_empty() {
            lines.push('\n');
        }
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
            let follows_element = node.prev_sibling().is_some_and(|before| before.is_element());
            if follows_element
                && text.ends_with(char::is_alphanumeric)
                && node.text().starts_with(char::is_alphanumeric)
            {
                text.push('\n');
            }
            text.push_str(&node.text());
        } else if !text.trim_end_matches([' ', '\t']).ends_with('\n') {
            text.push('\n');
        }
    }
    text
}

pub enum Piece<'a> {
    Start { name: String, attributes: Vec<(String, String)> },
    Text(Cow<'a, str>),
    End,
}

/// Each with where it stands in `xml`.
pub fn pieces(xml: &str) -> impl Iterator<Item = Filtered<(Piece<'_>, Range<usize>)>> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut entities = Entities::default();
    std::iter::from_fn(move || {
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event();
            let place = start..reader.buffer_position() as usize;
            let piece = match event {
                Ok(Event::Start(tag)) => start_of(&tag, &mut entities),
                Ok(Event::End(_)) => Ok(Piece::End),
                Ok(Event::Text(text)) => Ok(Piece::Text(text.xml10_content())),
                Ok(Event::GeneralRef(_)) => entities.decode(xml.get(place.clone())?.into()).map(Piece::Text),
                Ok(Event::CData(data)) => Ok(Piece::Text(data.xml10_content())),
                Ok(Event::DocType(doctype)) => match entities.declare(&doctype.xml10_content()) {
                    Ok(()) => continue,
                    Err(error) => Err(error),
                },
                Ok(Event::Eof) => return None,
                Ok(_) => continue,
                Err(error) => Err(format!("the XML is broken at byte {}: {error}", reader.error_position())),
            };
            return Some(piece.map(|piece| (piece, place)));
        }
    })
}

fn start_of(tag: &BytesStart<'_>, entities: &mut Entities) -> Filtered<Piece<'static>> {
    let mut attributes = Vec::new();
    for Attribute { key, value } in tag.html_attributes().flatten() {
        attributes.push((key.as_ref().to_owned(), entities.decode(on_one_line(value))?.into_owned()));
    }
    Ok(Piece::Start { name: tag.name().as_ref().to_owned(), attributes })
}

/// XML reads each line break or tab in an attribute as a space. quick-xml's own way fails on a bare `&`.
fn on_one_line(value: Cow<'_, str>) -> Cow<'_, str> {
    const SPACES: [char; 3] = ['\r', '\n', '\t'];
    if value.contains(SPACES) { value.replace("\r\n", " ").replace(SPACES, " ").into() } else { value }
}

/// Returns where each element stands in `xml`. Elements are named as in HTML, so that letter case does not matter
/// and `dc\:creator` selects `<dc:creator>`.
fn build(xml: &str, document: &Document) -> Filtered<HashMap<NodeId, Range<usize>>> {
    let mut places = HashMap::new();
    let mut parent = document.root();
    for piece in pieces(xml) {
        match piece? {
            (Piece::Start { name, attributes }, place) => {
                let element = document.tree.new_element_qualname(QualName::new(
                    None,
                    ns!(html),
                    name.to_ascii_lowercase().into(),
                ));
                attributes.iter().for_each(|(name, value)| element.set_attr(&name.to_ascii_lowercase(), value));
                parent.append_child(&element);
                places.insert(element.id, place.start..xml.len());
                parent = element;
            }
            (Piece::End, end_tag) => {
                places.entry(parent.id).and_modify(|place| place.end = end_tag.end);
                parent = parent.parent().unwrap_or(parent);
            }
            (Piece::Text(text), _) => parent.append_child(&document.tree.new_text(&*text)),
        }
    }
    Ok(places)
}
