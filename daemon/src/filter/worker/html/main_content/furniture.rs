//! Finding what stands around and among the content. Each function names elements to drop.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use super::SMALL;
use super::names::{is_unseen, leads_elsewhere, template_of};
use super::survey::{SENTENCE, Survey};
use crate::filter::worker::html::page::Node;
use crate::filter::worker::html::visibility::is_panel;

pub fn buttons<'p>(survey: &Survey<'p>) -> Vec<Node<'p>> {
    let is_button = |node: &Node<'p>| node.tag() == "button" && is_control(survey, *node) && !survey[*node].is_verbatim;
    survey.body.subtree().filter(is_button).collect()
}

fn is_control(survey: &Survey<'_>, node: Node<'_>) -> bool {
    if !matches!(node.tag(), "button" | "form" | "label" | "legend") && node.get("role") != "button" {
        return false;
    }
    // A button that is all of a heading, or that opens a panel, is an accordion's question.
    let is_heading = survey[node].in_heading && survey[node].size == survey[node.parent()].size;
    !(is_heading || (node.has("aria-expanded") && is_panel(node)))
}

/// What HTML or ARIA calls navigation, a footer and the like.
pub fn landmarks<'p>(survey: &Survey<'p>, main: Node<'p>) -> Vec<Node<'p>> {
    const ROLES: [&str; 8] =
        ["navigation", "banner", "contentinfo", "complementary", "search", "menu", "dialog", "alertdialog"];
    let all_prose = survey[survey.body].prose;
    let is_landmark = |node: &Node<'p>| {
        let facts = &survey[*node];
        let role = node.get("role");
        match node.tag() {
            "aside" if facts.names.note || role == "note" => false,
            // An unclosed <nav> swallows the page.
            "nav" | "footer" | "aside" | "dialog" => facts.prose <= 0.9 * all_prose,
            _ if ROLES.contains(&role) || node.get("aria-modal") == "true" => facts.prose <= 0.9 * all_prose,
            "header" => !facts.in_section && !facts.has_h1 && facts.prose < 0.3 * all_prose,
            _ => false,
        }
    };
    survey.removable(main).filter(is_landmark).collect()
}

/// Names mislead (`has-sidebar`), so each is believed only up to a share of the page's prose.
pub fn named<'p>(survey: &Survey<'p>, main: Node<'p>) -> Vec<Node<'p>> {
    let all_prose = survey[survey.body].prose;
    let about_other_pages = sections_about_other_pages(survey);
    let is_furniture = |node: &Node<'p>| {
        let node = *node;
        let facts = &survey[node];
        let is_unseen = is_unseen(node) && !is_panel(node);
        let is_trimming = facts.names.trimming
            || is_unseen
            || node.get("itemprop") == "author"
            || is_control(survey, node)
            || about_other_pages.contains(&node.at);
        let share = if facts.names.furniture {
            0.3
        } else if is_trimming {
            0.1
        } else {
            return false;
        };
        // A listing may have no prose at all.
        let is_bulk = main != survey.body && main.holds(node) && facts.size > 0.6 * survey[main].size;
        let rest_of_block = survey[facts.block].unlinked - facts.size;
        let is_in_sentence = facts.block != node && facts.block.tag() == "p" && rest_of_block > SENTENCE / 2.0;
        facts.prose < share * all_prose && !facts.has_h1 && !is_bulk && (is_unseen || !is_in_sentence)
    };
    let mut found: Vec<_> = survey.removable(main).filter(is_furniture).collect();
    // Many small elements of one template that make up much of the page are its listing.
    let mut by_template: HashMap<_, f32> = HashMap::new();
    for node in &found {
        *by_template.entry(template_of(*node)).or_default() += survey[*node].prose;
    }
    found.retain(|node| by_template[&template_of(*node)] < 0.3 * all_prose);
    found
}

/// The outermost elements that open with a heading such as "Related posts".
fn sections_about_other_pages(survey: &Survey<'_>) -> HashSet<usize> {
    let mut found = HashSet::new();
    let mut previous = survey.body.at;
    for text in survey.texts(survey.body) {
        if survey[text].in_heading && leads_elsewhere(text.own_text()) {
            found.extend(text.ancestors().take_while(|ancestor| ancestor.at > previous).last().map(|it| it.at));
        }
        previous = text.at;
    }
    found
}

/// Comments under an article go. In a thread, or where there is little else, they are the content.
pub fn comments<'p>(survey: &Survey<'p>, main: Node<'p>) -> Vec<Node<'p>> {
    let all_prose = survey[survey.body].prose;
    let is_thread = |node: Node<'p>| {
        let has_type = ["DiscussionForumPosting", "QAPage"].iter().any(|kind| node.get("itemtype").ends_with(kind));
        survey[node].names.thread || has_type
    };
    if survey.body.subtree().any(|node| survey[node].prose > 0.5 * all_prose && is_thread(node)) {
        return Vec::new();
    }
    let mut found: Vec<_> =
        survey.removable(main).filter(|it| survey[*it].names.comments && !survey[*it].has_h1).collect();
    found.dedup_by(|later, outer| outer.holds(*later));
    let rest = all_prose - found.iter().map(|node| survey[*node].prose).sum::<f32>();
    if rest > 0.25 * all_prose || rest > 2.0 * SMALL { found } else { Vec::new() }
}

/// Second copies of a block: the mobile layout, a carousel's clones, a quoted post.
pub fn repeats<'p>(survey: &Survey<'p>, main: Node<'p>) -> Vec<Node<'p>> {
    let hasher = foldhash::quality::FixedState::default();
    let mut digests = survey.body.per_node(0);
    for node in survey.body.subtree().skip(1).rev().filter(|node| survey[*node].size > 0.0) {
        if node.is_text() {
            digests[node] = hasher.hash_one(node.own_text().trim());
        }
        digests[node.parent()] = match digests[node.parent()] {
            0 => digests[node],
            so_far => hasher.hash_one((so_far, digests[node])),
        };
    }
    let mut first_with = HashMap::new();
    let is_repeat = |node: &Node<'p>| {
        let facts = &survey[*node];
        let may_go = facts.size > 100.0 && facts.block == *node && !facts.has_table && node.tag() != "table";
        may_go && !first_with.entry(digests[*node]).or_insert(*node).holds(*node)
    };
    survey.removable(main).filter(is_repeat).collect()
}

/// A story does without captions, and the scraps that follow its text.
pub fn around_story<'p>(survey: &Survey<'p>, root: Node<'p>, core: Node<'p>) -> Vec<Node<'p>> {
    let is_dispensable = |node: &Node<'p>| {
        let facts = &survey[*node];
        let parent = &survey[node.parent()];
        let is_caption = (node.tag() == "figcaption" || facts.names.caption) && !parent.has_pre && !parent.has_table;
        let follows_core = node.at >= core.end() && node.parent().holds(core);
        let is_scrap = follows_core && facts.prose < 0.6 * facts.size && !is_text_block(*node);
        let must_stay = facts.size >= SMALL || facts.has_h1 || facts.has_table || node.tag() == "article";
        (is_caption || is_scrap) && root.holds(*node) && !must_stay
    };
    survey.removable(root).filter(is_dispensable).collect()
}

/// Blocks of bare links, unless they stand among paragraphs, or are so many that they are the content.
pub fn link_clusters<'p>(survey: &Survey<'p>, root: Node<'p>) -> Vec<Node<'p>> {
    let mut in_paragraphs = root.per_node(0.0);
    for paragraph in root.subtree().filter(|node| node.tag() == "p") {
        in_paragraphs[paragraph.parent()] += survey[paragraph].prose;
    }
    let mut found = Vec::new();
    let mut skip_to = 0;
    for node in root.subtree().skip(1) {
        let facts = &survey[node];
        if node.at < skip_to || facts.block != node {
            continue;
        }
        if matches!(node.tag(), "table" | "pre") || (is_text_block(node) && in_paragraphs[node.parent()] > SENTENCE) {
            skip_to = node.end();
        } else if facts.linked > 0.9 * facts.size && !(facts.has_h1 || facts.has_table || facts.has_pre) {
            found.push(node);
            skip_to = node.end();
        }
    }
    let size: f32 = found.iter().map(|node| survey[*node].size).sum();
    if size < 0.15 * survey[root].size { found } else { Vec::new() }
}

fn is_text_block(node: Node<'_>) -> bool {
    node.heading_level().is_some() || matches!(node.tag(), "p" | "blockquote" | "ul" | "ol" | "dl" | "table")
}
