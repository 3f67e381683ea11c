//! Chooses a page's main content: first the furniture goes, then the element that best fits what is left is taken.
//! Every rule errs towards keeping, since a lost paragraph is worse than a kept menu.

mod furniture;
mod names;
mod root;
mod survey;

use survey::Survey;

use super::page::{Node, Page, PerNode};
use super::visibility::{LITTLE_TEXT, is_streamed};
use crate::filter::worker::Notes;

/// Returns the nodes to convert, and adds to `omitted` what is to be left out of them.
pub fn choose<'p>(page: &'p Page<'_>, omitted: &mut PerNode<bool>, notes: &mut Notes) -> Vec<Node<'p>> {
    let body = page.body();
    let mut survey = Survey::of(body, omitted);
    let visible = survey.characters(body);
    let roots = narrow(&mut survey);
    let kept: usize = roots.iter().map(|root| survey.characters(*root)).sum();
    notes.left_out_chars += visible.saturating_sub(kept);
    for node in body.subtree() {
        omitted[node] = survey[node].is_gone;
    }
    roots
}

fn narrow<'p>(survey: &mut Survey<'p>) -> Vec<Node<'p>> {
    let body = survey.body;
    let main = declared_main(survey);
    if is_reference(survey, main) {
        survey.drop_all(furniture::buttons(survey));
        return vec![main];
    }
    let size_at_first = survey[body].size;
    for find in [furniture::landmarks, furniture::named, furniture::comments, furniture::repeats] {
        survey.drop_all(find(survey, main));
    }
    // A <main> that holds little of the page is a placeholder, or is misplaced.
    let frame = if survey[main].prose > 0.2 * survey[body].prose { main } else { body };
    let title = root::title(survey, frame);
    let is_small_and_bare = frame == body && survey[body].size == size_at_first && size_at_first < 4.0 * SMALL;
    let mut root = frame;
    if survey[frame].size >= SMALL && !is_small_and_bare {
        let core = root::core(survey);
        root = root::best(survey, frame, title, core);
        if core.is_story {
            survey.drop_all(furniture::around_story(survey, root, core.node));
        }
        survey.drop_all(furniture::link_clusters(survey, root));
    }
    title.filter(|title| title.end() <= root.at).into_iter().chain([root]).collect()
}

const SMALL: f32 = LITTLE_TEXT as f32;

/// `<main>`, unless there is none or the content is streamed in beside it; else `<body>`.
fn declared_main<'p>(survey: &Survey<'p>) -> Node<'p> {
    let body = survey.body;
    let mains = body.subtree().filter(|node| node.tag() == "main" || node.get("role") == "main");
    let main = survey::first_with_most(mains, |node| survey[node].prose).unwrap_or(body);
    let outweighs = |node| is_streamed(node) && survey[node].size > 0.5 * survey[main].size && !main.holds(node);
    if body.subtree().any(outweighs) { body } else { main }
}

/// Documentation has permalinks on its headings, or is an index. All of its `<main>` is content.
fn is_reference(survey: &Survey<'_>, main: Node<'_>) -> bool {
    if main == survey.body || survey[main].size < 0.1 * survey[survey.body].size {
        return false;
    }
    let images = main.subtree().filter(|node| node.tag() == "img").count();
    let is_index = survey[main].linked > 0.6 * survey[main].size && images < 3;
    is_index || main.subtree().any(|node| is_permalink(survey, node))
}

fn is_permalink(survey: &Survey<'_>, node: Node<'_>) -> bool {
    let target = node.get("href").strip_prefix('#').unwrap_or_default();
    survey[node].in_heading
        && !target.is_empty()
        && node.ancestors().take(2).any(|ancestor| ancestor.get("id") == target)
        && [1.0, survey[node.parent()].size].contains(&survey[node].size)
}
