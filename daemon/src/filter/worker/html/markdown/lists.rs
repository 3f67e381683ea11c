//! Lists, with the numbers that a browser would show.

use super::Converter;
use super::writer::{Gap, Room};
use crate::filter::worker::html::page::Node;

impl Converter<'_> {
    pub(super) fn list(&mut self, list: Node<'_>) {
        let is_reversed = list.has("reversed");
        let count = || list.children().filter(|child| child.tag() == "li").count() as i64;
        let mut number = list.integer("start").unwrap_or_else(|| if is_reversed { count() } else { 1 });
        let mut previous_marker = String::new();
        let before = self.out.written();
        // Only a list that starts at 1 can follow a line of text directly.
        self.out.gap(if self.out.is_indented() && number == 1 { Gap::Line } else { Gap::Paragraph });
        for child in self.shown_children(list) {
            match child.tag() {
                "li" => {
                    number = child.integer("value").unwrap_or(number);
                    previous_marker = self.marker(list, number);
                    if self.out.written() > before {
                        self.out.next_line();
                    }
                    self.item(child, &previous_marker);
                    number += if is_reversed { -1 } else { 1 };
                }
                // A list directly in a list belongs to the item before it.
                "ul" | "ol" => {
                    let indent = continuation(&previous_marker);
                    self.out.next_line();
                    self.out.indent(&indent, &indent);
                    self.list(child);
                    self.out.outdent();
                }
                _ => self.node(child),
            }
        }
        self.out.gap(Gap::Paragraph);
    }

    fn marker(&self, list: Node<'_>, number: i64) -> String {
        let style = if self.out.room() == Room::Cell { "" } else { list.get("type") };
        match (list.tag(), style, number) {
            ("ol", "a", 1..=26) => format!("- {}. ", char::from(b'a' + number as u8 - 1)),
            ("ol", "A", 1..=26) => format!("- {}. ", char::from(b'A' + number as u8 - 1)),
            ("ol", "i", 1..=39) => format!("- {}. ", roman(number as usize)),
            ("ol", "I", 1..=39) => format!("- {}. ", roman(number as usize).to_uppercase()),
            ("ol", ..) => format!("{number}. "),
            _ => "- ".into(),
        }
    }

    pub(super) fn item(&mut self, item: Node<'_>, marker: &str) {
        self.out.gap(Gap::Line);
        if self.out.room() == Room::Heading {
            return self.children(item);
        }
        self.out.indent(marker, &continuation(marker));
        self.children_or_label(item);
        self.out.outdent();
        self.out.gap(Gap::Line);
    }
}

fn continuation(marker: &str) -> String {
    " ".repeat(marker.find(' ').map_or(0, |space| space + 1))
}

fn roman(number: usize) -> String {
    "x".repeat(number / 10) + ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"][number % 10]
}
