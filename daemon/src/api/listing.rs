//! The overview of an API, and the results of a search.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::lens::{Lens, Visible};
use super::text::clip;
use super::{Api, paths, rank};

const LONGEST_OVERVIEW: usize = 2000;
const MOST_RESULTS: usize = 100;
const LONGEST_RESULT: usize = 155;
const SHORTEST_SUMMARY: usize = 24;
const LONGEST_SUMMARY: usize = 90;

impl Api {
    pub fn overview(&self, lens: &Lens<'_>) -> String {
        let visible = self.visible(lens);
        let mut text = format!("{}: {} operations", self.title, visible.len());
        let hidden = self.operations.len() - visible.len();
        if hidden > 0 {
            text += &format!(", and {hidden} that this profile cannot call");
        }
        if let (None, Some(server)) = (lens.base_url, self.servers.first()) {
            let relative = if server.contains("://") { "" } else { ", relative to the document's URL" };
            text += &format!("\nServer: {server}{relative}");
        }
        let mut counts = IndexMap::<String, usize>::new();
        for it in &visible {
            *counts.entry(group_of(it)).or_default() += 1;
        }
        let mut groups: Vec<(String, usize)> = counts.into_iter().collect();
        groups.sort_by_key(|group| Reverse(group.1));
        for (position, (name, count)) in groups.iter().enumerate() {
            text += if position == 0 { "\n" } else { ", " };
            if text.len() > LONGEST_OVERVIEW {
                text += &format!("and {} smaller groups", groups.len() - position);
                break;
            }
            text += &format!("{name} ({count})");
        }
        text
    }

    pub fn search(&self, lens: &Lens<'_>, words: &str, limit: usize) -> String {
        let visible = self.visible(lens);
        let best = self.best(&visible, words, limit.clamp(1, MOST_RESULTS));
        if best.is_empty() {
            return "No operation matches. Try other words, or leave out `search` to see the groups.".to_owned();
        }
        best.into_iter().map(result_line).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn best<'v, 'a>(&self, visible: &'v [Visible<'a>], words: &str, limit: usize) -> Vec<&'v Visible<'a>> {
        let scorer = self.index.scorer(words);
        let mut scored: Vec<_> = visible.iter().filter_map(|it| Some((scorer.score(it.number)?, it))).collect();
        // The sort is stable, so the document's order settles a tie.
        scored.sort_by(|a, b| f32::total_cmp(&b.0, &a.0));
        scored.into_iter().take(limit).map(|(_, it)| it).collect()
    }
}

/// Its first tag, or else the first segment of its path that says something.
fn group_of(it: &Visible<'_>) -> String {
    if !it.operation.group.is_empty() {
        return it.operation.group.clone();
    }
    let is_telling = |segment: &&str| !segment.contains('{') && !rank::is_boilerplate(segment);
    clip(paths::segments(&it.path).find(is_telling).unwrap_or("other"), 60)
}

fn result_line(it: &Visible<'_>) -> String {
    let name = it.name();
    let room = LONGEST_RESULT.saturating_sub(name.len()).clamp(SHORTEST_SUMMARY, LONGEST_SUMMARY);
    let operation = it.operation;
    let mark = if operation.is_deprecated { "(deprecated) " } else { "" };
    let summary =
        if operation.summary.is_empty() && operation.id != it.path { &operation.id } else { &operation.summary };
    format!("{name} {}", clip(&format!("{mark}{summary}"), room)).trim_end().to_owned()
}
