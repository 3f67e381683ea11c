//! Lays out markdown. Gaps, list markers and emphasis are only noted until some text follows, so none stands empty.

use super::escape::{self, Place};

/// The larger of two gaps wins.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

#[derive(Clone, PartialEq)]
pub enum Mark {
    Strong,
    Emphasis,
    Struck,
    /// With the number of backticks around it.
    Code(usize),
    Link(String),
    /// A link that has been written. It is not repeated on each further block that it holds.
    Spent,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Room {
    #[default]
    Page,
    Heading,
    Cell,
}

struct Indent {
    /// For its first line, until that is written.
    marker: Option<String>,
    continuation: String,
}

#[derive(Default)]
pub struct Writer {
    pub keeps_lines: bool,
    is_plain: bool,
    out: String,
    room: Room,
    gap: Gap,
    indents: Vec<Indent>,
    /// A heading's `## `, until it is written.
    heading: String,
    wanted: Vec<Mark>,
    open: Vec<Mark>,
    link_has_text: bool,
    /// Where the current line's own text starts.
    line_start: usize,
    written: usize,
}

impl Writer {
    pub fn new(room: Room, is_plain: bool) -> Self {
        Self { room, is_plain, ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    pub fn room(&self) -> Room {
        self.room
    }

    /// How many pieces of content there have been.
    pub fn written(&self) -> usize {
        self.written
    }

    pub fn ends_with_digit(&self) -> bool {
        self.gap == Gap::None && self.out.ends_with(|it: char| it.is_ascii_digit())
    }

    pub fn finish(mut self) -> String {
        self.close_marks(0);
        self.out
    }

    pub fn gap(&mut self, gap: Gap) {
        // The gap before a list item or a quotation was settled when it started.
        let is_settled = self.indents.last().is_some_and(|indent| indent.marker.is_some());
        let gap = if self.room == Room::Heading { Gap::Space } else { gap };
        if gap > self.gap && !is_settled {
            self.gap = gap;
        }
    }

    /// Makes the pending gap one line, even if a block asked for more.
    pub fn next_line(&mut self) {
        self.gap(Gap::Line);
        if self.gap > Gap::Line && self.indents.last().is_none_or(|indent| indent.marker.is_none()) {
            self.gap = Gap::Line;
        }
    }

    pub fn line_break(&mut self) {
        self.gap(if self.gap >= Gap::Line { Gap::Paragraph } else { Gap::Line });
    }

    pub fn text(&mut self, text: &str) {
        let mut rest = text;
        while !rest.is_empty() {
            let trimmed = rest.trim_start();
            if trimmed.len() < rest.len() {
                self.white_space(&rest[..rest.len() - trimmed.len()]);
            }
            let (word, after) = trimmed.split_at(trimmed.find(char::is_whitespace).unwrap_or(trimmed.len()));
            if !word.chars().all(escape::is_invisible) {
                self.word(word, after.is_empty());
            }
            rest = after;
        }
    }

    fn white_space(&mut self, space: &str) {
        self.gap(Gap::Space);
        if self.keeps_lines {
            space.matches('\n').for_each(|_| self.line_break());
        }
    }

    fn word(&mut self, word: &str, may_go_on: bool) {
        self.prepare();
        self.link_has_text = true;
        let place = Place {
            line_start: if self.room == Room::Page { Some(self.line_start) } else { None },
            in_link: self.open.iter().any(|mark| matches!(mark, Mark::Link(_))),
            in_cell: self.room == Room::Cell,
            may_go_on,
        };
        match self.open.last() {
            _ if self.is_plain => self.out.extend(word.split(escape::is_invisible)),
            Some(Mark::Code(_)) => self.push(word),
            _ => escape::push_word(&mut self.out, word, place),
        }
    }

    /// Markdown that is ready, such as a formula or an image.
    pub fn verbatim(&mut self, markdown: &str) {
        self.prepare();
        self.push(markdown);
    }

    fn push(&mut self, text: &str) {
        if self.room == Room::Cell && !self.is_plain {
            self.out.push_str(&text.replace('|', r"\|"))
        } else {
            self.out.push_str(text)
        }
    }

    /// A table or a code block.
    pub fn lines<'l>(&mut self, lines: impl Iterator<Item = &'l str>) {
        let marks = std::mem::take(&mut self.wanted);
        self.gap(Gap::Paragraph);
        for line in lines {
            self.verbatim(line);
            self.gap = Gap::Line;
        }
        self.gap = Gap::Paragraph;
        self.wanted = marks;
    }

    pub fn rule(&mut self) {
        self.gap(Gap::Paragraph);
        let has_text_before = !self.out.is_empty() && !self.out.ends_with("\n---");
        if self.room == Room::Page && has_text_before && self.indents.is_empty() && !self.is_plain {
            self.lines(["---"].into_iter());
        }
    }

    pub fn indent(&mut self, marker: &str, continuation: &str) {
        self.indents.push(Indent { marker: Some(marker.into()), continuation: continuation.into() });
    }

    pub fn outdent(&mut self) {
        self.indents.pop();
    }

    pub fn is_indented(&self) -> bool {
        !self.indents.is_empty()
    }

    /// Returns what `end_heading` takes.
    pub fn start_heading(&mut self, level: usize) -> Room {
        self.gap(Gap::Paragraph);
        if self.room != Room::Page {
            return self.room;
        }
        if !self.is_plain {
            self.heading = "#".repeat(level) + " ";
        }
        std::mem::replace(&mut self.room, Room::Heading)
    }

    pub fn end_heading(&mut self, outer: Room) {
        if outer == Room::Page {
            self.heading.clear();
        }
        self.room = outer;
        self.gap(Gap::Paragraph);
    }

    /// False if it adds nothing: markdown nests no mark in itself, and only a link around code.
    pub fn start_mark(&mut self, mark: Mark) -> bool {
        if self.is_plain && mark != Mark::Struck {
            return false;
        }
        let same_kind = |it: &Mark| std::mem::discriminant(it) == std::mem::discriminant(&mark);
        let in_code = self.wanted.iter().any(|it| matches!(it, Mark::Code(_)));
        let is_new = !self.wanted.iter().any(same_kind) && (!in_code || matches!(mark, Mark::Link(_) | Mark::Struck));
        if is_new {
            self.wanted.push(mark);
        }
        is_new
    }

    pub fn end_mark(&mut self) {
        self.wanted.pop();
    }

    /// Writes whatever is pending before the next content.
    fn prepare(&mut self) {
        self.written += 1;
        let gap = std::mem::take(&mut self.gap);
        let starts_line = gap >= Gap::Line || self.written == 1;
        if starts_line {
            self.end_line(gap);
            self.start_line();
        }
        if self.open == self.wanted {
            return self.out.extend((gap == Gap::Space && !starts_line).then_some(' '));
        }
        let mut wanted = self.wanted.clone();
        wanted.sort_by_key(|mark| matches!(mark, Mark::Code(_)));
        let shared = self.open.iter().zip(&wanted).take_while(|(open, wanted)| open == wanted).count();
        self.close_marks(shared);
        if gap == Gap::Space && !starts_line {
            self.out.push(' ');
        }
        wanted.into_iter().skip(shared).for_each(|mark| self.open_mark(mark));
    }

    fn end_line(&mut self, gap: Gap) {
        if self.link_has_text && gap == Gap::Paragraph {
            let open_link = self.open.iter().find(|mark| matches!(mark, Mark::Link(_)));
            self.wanted.iter_mut().filter(|mark| Some(&**mark) == open_link).for_each(|link| *link = Mark::Spent);
        }
        self.close_marks(0);
        if self.written == 1 {
            return;
        }
        if self.room == Room::Cell {
            return self.out.push_str(if self.is_plain { " " } else { "<br>" });
        }
        self.out.push('\n');
        if gap == Gap::Paragraph {
            let begun = self.indents.iter().take_while(|indent| indent.marker.is_none());
            self.out.push_str(begun.map(|indent| indent.continuation.as_str()).collect::<String>().trim_end());
            self.out.push('\n');
        }
    }

    fn start_line(&mut self) {
        for indent in &mut self.indents {
            self.out.push_str(indent.marker.take().as_ref().unwrap_or(&indent.continuation));
        }
        self.out.push_str(&std::mem::take(&mut self.heading));
        self.line_start = self.out.len();
    }

    fn open_mark(&mut self, mark: Mark) {
        match &mark {
            Mark::Link(_) => {
                // Or it would read as an image.
                if self.out.ends_with('!') {
                    self.out.insert(self.out.len() - 1, '\\');
                }
                self.link_has_text = false;
                self.out.push('[');
            }
            Mark::Code(ticks @ 2..) => self.out.extend(["`".repeat(*ticks).as_str(), " "]),
            _ => self.out.push_str(delimiter(&mark)),
        }
        self.open.push(mark);
    }

    fn close_marks(&mut self, keep: usize) {
        for mark in self.open.drain(keep..).rev() {
            match &mark {
                Mark::Link(url) => self.out.extend(["](", url, ")"]),
                Mark::Code(ticks @ 2..) => self.out.extend([" ", "`".repeat(*ticks).as_str()]),
                _ => self.out.push_str(delimiter(&mark)),
            }
        }
    }
}

fn delimiter(mark: &Mark) -> &'static str {
    match mark {
        Mark::Strong => "**",
        Mark::Emphasis => "*",
        Mark::Struck => "~~",
        Mark::Code(_) => "`",
        Mark::Link(_) | Mark::Spent => "",
    }
}
