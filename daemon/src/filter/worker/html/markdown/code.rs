//! Code blocks, verbatim.

use super::Converter;
use super::writer::{Mark, Room};
use crate::filter::worker::html::page::Node;

pub fn is_block(node: Node<'_>) -> bool {
    match node.tag() {
        "pre" | "xmp" | "listing" | "plaintext" => true,
        // Some sites set several lines of <code> as a block by style alone.
        "code" | "textarea" => {
            let has_lines =
                node.text().trim().contains('\n') || node.subtree().any(|it| matches!(it.tag(), "br" | "div"));
            has_lines && (node.size() == node.parent().size() || !matches!(node.parent().tag(), "p" | "li" | "a"))
        }
        _ => false,
    }
}

/// A line number, or a column of them.
pub fn is_gutter(node: Node<'_>) -> bool {
    const NAMES: [&str; 7] = ["lineno", "line-no", "line_no", "linenum", "line-num", "line_num", "gutter"];
    let is_named = |class: &str| {
        matches!(class, "ln" | "lnt") || NAMES.iter().any(|name| class.to_ascii_lowercase().contains(name))
    };
    let is_beside_code = || node.ancestors().any(|it| it.tag() == "pre") || node.parent().find("pre").is_some();
    let starts_with_digit =
        node.subtree().take(8).any(|it| it.own_text().trim_start().starts_with(|it: char| it.is_ascii_digit()));
    starts_with_digit
        && (node.has("data-nosnippet") || node.classes().any(is_named))
        && node.subtree().all(|it| it.own_text().chars().all(|it| it.is_ascii_digit() || it.is_whitespace()))
        && is_beside_code()
}

pub fn longest_ticks(text: &str) -> usize {
    text.split(|it| it != '`').map(str::len).max().unwrap_or(0)
}

impl Converter<'_> {
    pub(super) fn code_block(&mut self, node: Node<'_>) {
        let mut code = Code::default();
        self.gather_children(node, &mut code);
        let blank_start = code.text.len() - code.text.trim_start().len();
        let code = code.text[code.text[..blank_start].rfind('\n').map_or(0, |end| end + 1)..].trim_end();
        if code.is_empty() {
            return;
        }
        if self.out.room() != Room::Page {
            return self.code_spans(code);
        }
        if self.out.is_plain() {
            return self.out.lines(code.split('\n'));
        }
        let fence = "`".repeat(longest_ticks(code).max(2) + 1);
        let opening = format!("{fence}{}", language(node).unwrap_or_default());
        self.out.lines([opening.as_str()].into_iter().chain(code.split('\n')).chain([fence.as_str()]));
    }

    fn code_spans(&mut self, code: &str) {
        for line in code.lines() {
            self.marked(Mark::Code(longest_ticks(line) + 1), |this| this.out.text(line));
            self.out.line_break();
        }
    }

    fn gather_children(&self, parent: Node<'_>, code: &mut Code) {
        for node in self.shown_children(parent) {
            match node.tag() {
                "" => code.push(node.own_text()),
                "br" => code.push("\n"),
                "script" | "button" | "svg" | "select" | "textarea" | "summary" | "iframe" => {}
                _ if is_gutter(node) || (node.get("aria-hidden") == "true" && parent.size() > node.size()) => {}
                "sup" if node.size() > 0 => {
                    code.push("^");
                    self.gather_children(node, code);
                }
                "del" | "s" | "strike" if node.size() > 0 => {
                    code.push("~~");
                    self.gather_children(node, code);
                    code.push("~~");
                }
                "div" | "p" | "li" | "tr" | "pre" | "details" => {
                    code.at_edge_of_block = true;
                    self.gather_children(node, code);
                    code.at_edge_of_block = true;
                }
                _ => self.gather_children(node, code),
            }
        }
    }
}

#[derive(Default)]
struct Code {
    text: String,
    at_edge_of_block: bool,
}

impl Code {
    /// A block starts a line, unless a line break is there already.
    fn push(&mut self, text: &str) {
        if std::mem::take(&mut self.at_edge_of_block) && !self.text.ends_with('\n') && !text.starts_with('\n') {
            self.text.push('\n');
        }
        self.text.extend(text.chars().map(|it| if it == '\u{a0}' { ' ' } else { it }));
    }
}

fn language(block: Node<'_>) -> Option<&str> {
    let named_by = |class| {
        ["language-", "lang-", "highlight-source-", "highlight-"].iter().find_map(|it| str::strip_prefix(class, it))
    };
    let mut nearby = block.find("code").into_iter().chain([block]).chain(block.ancestors().take(2));
    let name = nearby.find_map(|node| node.classes().find_map(named_by).or(node.attribute("data-lang")))?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#-".contains(&byte));
    (is_plain && !matches!(name, "default" | "none" | "text" | "plaintext")).then_some(name)
}
