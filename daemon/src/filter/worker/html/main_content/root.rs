//! Finding the title, and the one element that holds the content.

use std::collections::HashMap;

use super::SMALL;
use super::names::{is_article_body, template_of};
use super::survey::{Survey, first_with_most};
use crate::filter::worker::html::page::{Node, PerNode};

/// The element whose own blocks hold the most prose, if that is much of the page's; else `<body>`.
#[derive(Clone, Copy)]
pub struct Core<'p> {
    pub node: Node<'p>,
    /// It is mostly paragraphs, and long.
    pub is_story: bool,
}

/// The first `<h1>`, for choice within `frame`, unless most of the prose comes before it.
pub fn title<'p>(survey: &Survey<'p>, frame: Node<'p>) -> Option<Node<'p>> {
    let first_in = |root: Node<'p>| root.subtree().find(|node| node.tag() == "h1" && survey[*node].size > 0.0);
    let title = first_in(frame).or_else(|| first_in(survey.body))?;
    let before = survey.texts(survey.body).take_while(|text| text.at < title.at);
    (before.map(|text| survey[text].prose).sum::<f32>() <= 0.6 * survey[survey.body].prose).then_some(title)
}

pub fn core<'p>(survey: &Survey<'p>) -> Core<'p> {
    let body = survey.body;
    let mut held = body.per_node(0.0);
    let mut in_paragraphs = body.per_node(0.0);
    for text in survey.texts(body) {
        let block = survey[text].block;
        let holder = if block == body { body } else { block.parent() };
        held[holder] += survey[text].prose;
        if block.tag() == "p" {
            in_paragraphs[holder] += survey[text].prose;
        }
    }
    match first_with_most(body.subtree(), |node| held[node]) {
        Some(node) if held[node] > 0.4 * survey[body].prose => {
            Core { node, is_story: held[node] > 2.0 * SMALL && in_paragraphs[node] > 0.5 * held[node] }
        }
        _ => Core { node: body, is_story: false },
    }
}

/// The element with the best expected F-score.
pub fn best<'p>(survey: &Survey<'p>, frame: Node<'p>, title: Option<Node<'p>>, core: Core<'p>) -> Node<'p> {
    let body = survey.body;
    let content = expected_content(survey, frame, core);
    // The weight of recall against precision. Only a story has clear edges.
    let caution = if core.is_story { 1.0 } else { 2.0 };
    let merit = |node: Node<'p>| {
        let bonuses = [
            (node == frame && node != body, 0.05),
            (title.is_some_and(|title| node.holds(title)), 0.05),
            (is_article_body(node), 0.1),
        ];
        let bonus: f32 = bonuses.iter().filter(|(applies, _)| *applies).map(|(_, bonus)| bonus).sum();
        (1.0 + bonus) * content[node] / (survey[node].size + caution * content[body])
    };
    let elements = body.subtree().rev().filter(|node| !node.is_text() && survey[*node].size > 0.0);
    let scored = elements.map(|node| (node, merit(node)));
    let root = scored.min_by(|one, other| other.1.total_cmp(&one.1)).map_or(body, |(node, _)| node);

    // One <article> among others is one post of a feed or a thread.
    let is_other_post = |node: Node<'p>| node.tag() == "article" && !node.holds(root) && survey[node].prose > 0.0;
    let articles = std::iter::once(root).chain(root.ancestors()).filter(|node| node.tag() == "article");
    articles.map(Node::parent).filter(|feed| feed.children().any(is_other_post)).last().unwrap_or(root)
}

/// For each node, a guess at how many of its characters are content.
fn expected_content<'p>(survey: &Survey<'p>, frame: Node<'p>, core: Core<'p>) -> PerNode<f32> {
    let body = survey.body;
    let setting = |text: Node<'p>| (template_of(survey[text].block), template_of(survey[text].block.parent()));
    let mut by_setting: HashMap<_, f32, foldhash::fast::RandomState> = HashMap::default();
    for text in survey.texts(body) {
        *by_setting.entry(setting(text)).or_default() += survey[text].size;
    }
    let articles = body.subtree().filter(|node| node.tag() == "article");
    let article = first_with_most(articles, |node| survey[node].prose);
    let article = article.filter(|article| survey[*article].prose > 0.4 * survey[body].prose).unwrap_or(body);

    let mut content = body.per_node(0.0);
    for text in survey.texts(body) {
        let facts = &survey[text];
        let least = if facts.is_verbatim {
            1.0
        } else if facts.in_heading {
            0.5
        } else {
            0.3
        };
        let doubts = [
            (!frame.holds(text), 0.3),
            (!article.holds(text), 0.2),
            (!core.node.holds(text), 0.7),
            (core.is_story && text.at >= core.node.end(), 0.6),
            // Content repeats one kind of block.
            (by_setting[&setting(text)] < 0.1 * survey[body].size, 0.7),
        ];
        let doubt: f32 = doubts.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product();
        content[text] = survey.fullness(text).max(least) * doubt * facts.size;
    }
    for node in body.subtree().skip(1).rev() {
        content[node.parent()] += content[node];
    }
    content
}
