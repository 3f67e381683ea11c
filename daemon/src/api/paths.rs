//! Compares a path that somebody wrote with the templates of a document.

use std::cmp::Reverse;

use super::lens::Visible;
use super::text::clip;

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// The texts around the variables: `{id}.json` has an empty one, and `.json`.
pub fn literals(template: &str) -> impl Iterator<Item = &str> {
    template.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, after)| after))
}

pub fn segment_fits(template: &str, written: &str) -> bool {
    if !template.contains('{') {
        return template == written;
    }
    let literals: Vec<&str> = literals(template).collect();
    let [first, middle @ .., last] = literals.as_slice() else { return false };
    let inner = written.strip_circumfix(*first, *last);
    let rest = inner.and_then(|inner| middle.iter().try_fold(inner, |rest, it| Some(rest.split_once(*it)?.1)));
    rest.is_some()
}

fn fits(template: &str, written: &str) -> bool {
    let mut written = segments(written);
    let mut last = "";
    for segment in segments(template) {
        if !written.next().is_some_and(|value| segment_fits(segment, value)) {
            return false;
        }
        last = segment;
    }
    written.next().is_none() || may_hold_slashes(last)
}

/// OpenAPI has no way to say so, which leaves the variable's name.
fn may_hold_slashes(segment: &str) -> bool {
    let segment = segment.to_lowercase();
    segment.ends_with('}') && ["path}", "ref}", "file}", "{+", "+}", "*"].iter().any(|sign| segment.contains(*sign))
}

/// The operations of any method that a path could be meant for, the most exact first.
pub fn fitting<'v, 'a>(visible: &'v [Visible<'a>], written: &str) -> Vec<&'v Visible<'a>> {
    let bare = written.split('?').next().unwrap_or_default();
    let mut found: Vec<_> = visible.iter().filter(|it| it.path == written || fits(&it.path, bare)).collect();
    found.sort_by_key(|it| {
        let fixed: usize = literals(&it.path).map(str::len).sum();
        (it.path != written, Reverse(fixed))
    });
    found
}

/// The few operations that take the least mending to reach, as a list in prose.
pub fn nearest(visible: &[Visible<'_>], method: Option<&str>, written: &str) -> String {
    const SHOWN: usize = 3;
    const COST_OF_METHOD: f64 = 0.4;
    const MOST_BEHIND_BEST: f64 = 0.5;
    let written = comparable(written.split('?').next().unwrap_or_default());
    let cost = |it: &Visible<'_>| {
        let is_other_method = method.is_some_and(|method| !method.eq_ignore_ascii_case(&it.operation.method));
        distance(&comparable(&it.path), &written) + if is_other_method { COST_OF_METHOD } else { 0.0 }
    };
    let mut scored: Vec<(f64, &Visible<'_>)> = visible.iter().map(|it| (cost(it), it)).collect();
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let limit = scored.first().map_or(0.0, |best| best.0 + MOST_BEHIND_BEST);
    let close = scored.iter().take(SHOWN).filter(|(cost, _)| *cost <= limit);
    close.map(|(_, it)| format!("`{}`", it.name())).collect::<Vec<_>>().join(", ")
}

fn comparable(path: &str) -> Vec<String> {
    const MOST_SEGMENTS: usize = 12;
    const LONGEST_SEGMENT: usize = 32;
    segments(path).take(MOST_SEGMENTS).map(|segment| clip(segment, LONGEST_SEGMENT).to_lowercase()).collect()
}

/// An edit distance over segments, in which a misspelt one costs less than a wrong one.
fn distance(template: &[String], written: &[String]) -> f64 {
    const COST_OF_VARIABLE: f64 = 0.3;
    let mut above: Vec<f64> = (0..=written.len()).map(|count| count as f64).collect();
    for segment in template {
        let mut row = vec![above[0] + 1.0];
        for (column, value) in written.iter().enumerate() {
            let change = if segment.contains('{') {
                COST_OF_VARIABLE
            } else {
                1.5 * (1.0 - strsim::normalized_levenshtein(segment, value))
            };
            let skip = f64::min(above[column + 1], row[column]) + 1.0;
            row.push(skip.min(above[column] + change));
        }
        above = row;
    }
    above[written.len()]
}
