//! Glyphs into words, lines and paragraphs. Distances are in ems.

use unicode_bidi::ParagraphBidiInfo;
use unicode_normalization::UnicodeNormalization;

use super::glyphs::Glyph;
use crate::filter::worker::find::is_written_without_spaces;

const WORD_GAP: f64 = 0.15;
const COLUMN_GAP: f64 = 1.5;
const PARAGRAPH_GAP: f64 = 1.7;
/// A run this wide is a line of prose, and no cell of a table.
const PROSE_WIDTH: f64 = 12.0;

/// A stretch of one line with no wide gap in it. It is measured as one long glyph.
type Run = Glyph;

pub fn arrange(glyphs: Vec<Glyph>) -> String {
    let runs = join_into_runs(glyphs);
    let mut by_place: Vec<_> = runs.iter().collect();
    by_place.sort_by(|one, other| one.direction.cmp(&other.direction).then(one.baseline.total_cmp(&other.baseline)));
    let mut rows: Vec<Vec<&Run>> = Vec::new();
    for run in by_place {
        match rows.last_mut() {
            Some(row) if share_line(row[0], run) => row.push(run),
            _ => rows.push(vec![run]),
        }
    }
    for row in &mut rows {
        row.sort_by(|one, other| one.start.total_cmp(&other.start));
    }
    // Columns of prose are drawn in the order to read them. A form or an invoice is drawn in any order.
    let is_prose = |run: &&&Run| run.end - run.start > PROSE_WIDTH * run.em;
    let has_columns = rows.iter().filter(|row| row.iter().filter(is_prose).count() > 1).count() > 3;
    if has_columns { write(runs.iter()) } else { write(rows.into_iter().flatten()) }
}

fn share_line(one: &Glyph, other: &Glyph) -> bool {
    one.direction == other.direction && (one.baseline - other.baseline).abs() < 0.6 * one.em.max(other.em)
}

/// Drawn a second time, as an outline or to look bold.
fn is_overprint(one: &Glyph, other: &Glyph) -> bool {
    one.text == other.text && share_line(one, other) && (one.start - other.start).abs() < 0.1 * one.em
}

fn join_into_runs(glyphs: Vec<Glyph>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut previous: Option<Glyph> = None;
    for glyph in glyphs {
        let gap = previous
            .as_ref()
            .filter(|it| share_line(it, &glyph))
            .map(|it| (glyph.start - it.end) / it.em.max(glyph.em));
        match (runs.last_mut(), &previous, gap) {
            (_, Some(previous), _) if is_overprint(previous, &glyph) => continue,
            (Some(run), Some(previous), Some(gap @ -1.0..COLUMN_GAP)) => extend(run, previous, &glyph, gap),
            _ => runs.push(Run { text: glyph.text.clone(), ..glyph }),
        }
        previous = Some(glyph);
    }
    runs.retain(|run| !run.text.trim().is_empty());
    runs
}

fn extend(run: &mut Run, previous: &Glyph, glyph: &Glyph, gap: f64) {
    run.end = run.end.max(glyph.end);
    if glyph.em > run.em {
        run.em = glyph.em;
        run.baseline = glyph.baseline;
    }
    // TeX draws an accent, then steps back for the letter under it.
    if let Some(accent) = combining_form(&previous.text)
        && gap < -0.2
    {
        run.text.pop();
        return run.text.extend(glyph.text.replace("ı", "i").chars().chain([accent]).nfc());
    }
    let has_no_spaces =
        previous.text.ends_with(is_written_without_spaces) && glyph.text.starts_with(is_written_without_spaces);
    if gap > if has_no_spaces { 0.6 } else { WORD_GAP } && !run.text.ends_with(' ') && !glyph.text.starts_with(' ') {
        run.text.push(' ');
    } else if is_exponent(previous, glyph) {
        run.text.push('^');
    }
    run.text.push_str(&glyph.text);
}

fn is_exponent(base: &Glyph, glyph: &Glyph) -> bool {
    let is_raised = base.baseline - glyph.baseline > 0.2 * base.em && glyph.em < 0.9 * base.em;
    is_raised
        && base.text.ends_with(char::is_alphanumeric)
        && glyph.text.starts_with(|it: char| it.is_ascii_digit() || "-−".contains(it))
}

fn combining_form(accent: &str) -> Option<char> {
    const ACCENTS: [(&str, char); 7] = [
        ("`", '\u{300}'),
        ("´", '\u{301}'),
        ("ˆ", '\u{302}'),
        ("˜", '\u{303}'),
        ("¨", '\u{308}'),
        ("˚", '\u{30a}'),
        ("ˇ", '\u{30c}'),
    ];
    ACCENTS.iter().find(|(spacing, _)| *spacing == accent).map(|(_, combining)| *combining)
}

fn write<'r>(runs: impl Iterator<Item = &'r Run>) -> String {
    let mut text = String::new();
    let mut previous: Option<&Run> = None;
    for run in runs {
        text.push_str(match previous {
            None => "",
            Some(previous) if is_overprint(previous, run) => continue,
            Some(previous) if share_line(previous, run) => match (run.start - previous.end) / run.em {
                COLUMN_GAP.. => "\t",
                gap if gap.abs() < WORD_GAP && !previous.text.ends_with(' ') && !run.text.starts_with(' ') => "",
                _ => " ",
            },
            Some(previous) if (0.0..PARAGRAPH_GAP * run.em).contains(&(run.baseline - previous.baseline)) => "\n",
            Some(_) => "\n\n",
        });
        push_as_typed(&mut text, run.text.trim());
        previous = Some(run);
    }
    text
}

/// Ligatures become their letters, and right-to-left text, which is drawn from the left, is turned round.
fn push_as_typed(out: &mut String, drawn: &str) {
    if drawn.is_ascii() {
        return out.push_str(drawn);
    }
    let bidi = ParagraphBidiInfo::new(drawn, None);
    for character in bidi.reorder_line(0..drawn.len()).chars() {
        match character {
            '\u{2f00}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
                out.extend([character].into_iter().nfkc())
            }
            _ => out.push(character),
        }
    }
}
