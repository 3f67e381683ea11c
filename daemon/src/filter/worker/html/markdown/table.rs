//! Tables, on the grid that HTML's spans make.

use std::rc::Rc;

use super::Converter;
use super::writer::{Gap, Mark, Room, Writer};
use crate::filter::worker::html::page::Node;

const WIDEST_SPAN: i64 = 1000;

pub fn is_table(node: Node<'_>) -> bool {
    let has_rows = || node.subtree().any(|it| it.get("role") == "row");
    node.tag() == "table" || (matches!(node.get("role"), "table" | "grid" | "treegrid") && has_rows())
}

pub fn is_row(node: Node<'_>) -> bool {
    node.tag() == "tr" || node.get("role") == "row"
}

fn is_cell(node: Node<'_>) -> bool {
    matches!(node.tag(), "td" | "th") || matches!(node.get("role"), "cell" | "gridcell" | "columnheader" | "rowheader")
}

#[derive(Clone)]
struct Slot {
    text: Rc<str>,
    is_heading: bool,
    /// Its cell started in an earlier column.
    is_continued: bool,
}

type Row = Vec<Option<Slot>>;

impl Converter<'_> {
    pub(super) fn table(&mut self, table: Node<'_>) {
        if matches!(table.get("role"), "presentation" | "none") || self.out.room() != Room::Page {
            return self.block(table);
        }
        let mut rows = self.outermost(table, is_row);
        rows.sort_by_key(|row| row.parent().tag() == "tfoot");
        let captions: Vec<_> = self.shown_children(table).filter(|child| child.tag() == "caption").collect();
        let in_cells = rows.iter().flat_map(|row| self.outermost(*row, is_cell)).map(Node::size).sum::<usize>();
        // Elements that only claim to be a table may have text outside their cells.
        if !matches!(table.tag(), "table" | "thead" | "tbody" | "tfoot") && in_cells < table.size() {
            return self.block(table);
        }
        captions.into_iter().for_each(|caption| self.block(caption));
        self.selected_rows(&rows);
    }

    pub(super) fn selected_rows(&mut self, rows: &[Node<'_>]) {
        // A cell of a markdown table is one line.
        if rows.iter().flat_map(|row| row.subtree()).any(|node| matches!(node.tag(), "pre" | "table")) {
            return self.labelled_blocks(rows);
        }
        let groups = rows.chunk_by(|row, next| row.parent() == next.parent());
        let mut grid: Vec<Row> = groups.flat_map(|group| self.lay_out(group)).collect();
        grid.retain(|row| filled_columns(row).next().is_some());
        let columns = grid.iter().flat_map(filled_columns);
        match columns.clone().min().zip(columns.max()) {
            Some((first, last)) if first < last && self.out.is_plain() => {
                let lines: Vec<_> =
                    grid.iter().map(|row| texts(row, last + 1).collect::<Vec<_>>().join("\t")).collect();
                self.out.lines(lines.iter().map(String::as_str));
            }
            Some((first, last)) if first < last => self.out.lines(lines(&grid, last + 1).iter().map(String::as_str)),
            // With text in one column, there is nothing to line up.
            _ => rows.iter().for_each(|row| self.block(*row)),
        }
    }

    /// The shown descendants that pass the test, and are in no other that does.
    fn outermost<'p>(&self, parent: Node<'p>, test: fn(Node<'_>) -> bool) -> Vec<Node<'p>> {
        let mut found = Vec::new();
        let keeps_its_place = |node: Node<'_>| is_cell(node) && node.is_styled("visibility", "hidden");
        let children = parent.children().filter(|child| !self.omitted[*child] || keeps_its_place(*child));
        for child in children.filter(|child| child.tag() != "caption") {
            if test(child) { found.push(child) } else { found.extend(self.outermost(child, test)) }
        }
        found
    }

    fn lay_out(&self, group: &[Node<'_>]) -> Vec<Row> {
        let mut grid = vec![Row::new(); group.len()];
        for (y, row) in group.iter().enumerate() {
            let mut x = 0;
            for cell in self.outermost(*row, is_cell) {
                while grid[y].get(x).is_some_and(Option::is_some) {
                    x += 1;
                }
                let width = cell.integer("colspan").unwrap_or(1).clamp(1, WIDEST_SPAN) as usize;
                let height = match cell.integer("rowspan") {
                    Some(0) => group.len(),
                    span => span.unwrap_or(1).max(1) as usize,
                };
                let slot = self.slot(cell);
                for slots in grid[y..].iter_mut().take(height) {
                    slots.resize(slots.len().max(x + width), None);
                    for (across, place) in slots[x..x + width].iter_mut().enumerate() {
                        place.get_or_insert_with(|| Slot { is_continued: across > 0, ..slot.clone() });
                    }
                }
            }
        }
        grid
    }

    fn slot(&self, cell: Node<'_>) -> Slot {
        let mut inner = Converter { out: Writer::new(Room::Cell, self.out.is_plain()), ..*self };
        inner.shown(cell);
        let text: Rc<str> = inner.out.finish().into();
        let is_heading =
            cell.tag() == "th" || cell.parent().parent().tag() == "thead" || cell.get("role") == "columnheader";
        Slot { is_heading: is_heading || text.is_empty(), text, is_continued: false }
    }

    /// Cells as blocks, each under its column's heading if the first row has them.
    fn labelled_blocks(&mut self, rows: &[Node<'_>]) {
        let headings = rows.first().map(|row| self.outermost(*row, is_cell)).unwrap_or_default();
        let has_headings = rows.len() > 1 && headings.len() > 1 && headings.iter().all(|cell| cell.tag() == "th");
        for (y, row) in rows.iter().enumerate() {
            let cells = self.outermost(*row, is_cell);
            let is_labelled = has_headings && y > 0 && cells.len() == headings.len();
            for (x, cell) in cells.into_iter().enumerate() {
                self.out.gap(Gap::Paragraph);
                if is_labelled && cell.size() > 0 && headings[x].size() > 0 {
                    self.marked(Mark::Strong, |this| this.out.text(&(headings[x].words() + ":")));
                }
                self.shown(cell);
            }
        }
    }
}

/// The columns in which a cell with something in it starts.
fn filled_columns(row: &Row) -> impl Iterator<Item = usize> + Clone {
    let is_filled = |slot: &Option<Slot>| slot.as_ref().is_some_and(|slot| !slot.is_continued && !slot.text.is_empty());
    row.iter().enumerate().filter(move |(_, slot)| is_filled(slot)).map(|(x, _)| x)
}

fn is_headings(row: &Row) -> bool {
    row.iter().flatten().all(|slot| slot.is_heading)
}

/// A heading stands over each column that it spans, and any cell beside each row that it spans.
fn texts(row: &Row, width: usize) -> impl Iterator<Item = &str> {
    let repeats = is_headings(row) && filled_columns(row).nth(1).is_some();
    (0..width).map(move |x| {
        row.get(x).and_then(Option::as_ref).filter(|slot| repeats || !slot.is_continued).map_or("", |slot| &slot.text)
    })
}

fn lines(grid: &[Row], width: usize) -> Vec<String> {
    let line = |row: &Row| {
        let cells = texts(row, width).flat_map(|text| [if text.is_empty() { "" } else { " " }, text, " |"]);
        std::iter::once("|").chain(cells).collect::<String>()
    };
    let mut lines: Vec<_> = grid.iter().map(line).collect();
    // Markdown has no table without a header.
    if !grid.first().is_some_and(is_headings) {
        lines.insert(0, line(&Row::new()));
    }
    lines.insert(1, "|".to_owned() + &" --- |".repeat(width));
    lines
}
