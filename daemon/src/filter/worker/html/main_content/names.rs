//! What an element's classes and id say about its purpose.

use crate::filter::worker::html::page::Node;
use crate::filter::worker::html::visibility::name_words;

#[derive(Clone, Copy, Default)]
pub struct Names {
    /// A whole region around the content.
    pub furniture: bool,
    /// A small thing beside the content. Such a name is more often wrong.
    pub trimming: bool,
    pub note: bool,
    pub caption: bool,
    pub comments: bool,
    pub thread: bool,
}

impl Names {
    pub fn of(node: Node<'_>) -> Self {
        let mut names = Self::default();
        let mut lower = String::new();
        for word in name_words(node) {
            word.clone_into(&mut lower);
            lower.make_ascii_lowercase();
            match lower.as_str() {
                "footer" | "nav" | "navbar" | "menu" | "megamenu" | "submenu" | "masthead" | "sidebar" | "skip"
                | "breadcrumb" | "breadcrumbs" | "related" | "share" | "sharing" | "social" | "cookie" | "cookies"
                | "consent" | "gdpr" | "modal" | "popup" | "newsletter" | "subscribe" | "signup" => {
                    names.furniture = true
                }
                "author" | "bio" | "byline" | "signature" | "avatar" | "userinfo" | "meta" | "recommended"
                | "recommendations" | "recent" | "popular" | "trending" | "advertisement" | "sponsored" | "login"
                | "disclaimer" | "disclosure" | "pagination" | "pager" | "filter" | "filters" | "sort" | "toolbar"
                | "actions" | "tooltip" | "follow" | "btn" | "loading" | "reviews" | "review" => names.trimming = true,
                "note" | "callout" | "admonition" | "warning" | "tip" | "caution" | "footnote" | "footnotes" => {
                    names.note = true
                }
                "caption" | "credit" | "credits" => names.caption = true,
                "comment" | "comments" | "disqus" => names.comments = true,
                "forum" | "discussion" | "thread" | "topic" => names.thread = true,
                _ => {}
            }
        }
        names
    }
}

/// By the common style sheets, nobody sees it.
pub fn is_unseen(node: Node<'_>) -> bool {
    const CLASSES: [&str; 6] = ["hidden", "hide", "d-none", "sr-only", "visually-hidden", "screen-reader-text"];
    node.classes().any(|class| CLASSES.contains(&class))
}

pub fn is_article_body(node: Node<'_>) -> bool {
    const CLASSES: [&str; 7] =
        ["entry-content", "post-content", "post-body", "article-body", "article-content", "markdown-body", "prose"];
    node.classes().any(|class| CLASSES.contains(&class)) || node.get("itemprop") == "articleBody"
}

/// A heading such as "Related posts".
pub fn leads_elsewhere(heading: &str) -> bool {
    const STARTS: &str = "related|similar|recommended|recent|popular|latest|suggested|sponsored|more from|you may also|\
        you might also|read next|about the author|written by|leave a|subscribe|customer reviews|share this|\
        explore more|more like|on this page|follow us";
    let heading = heading.trim_start();
    STARTS.split('|').any(|start| heading.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
}

/// Its tag and first class: what the items of one template share.
pub fn template_of(node: Node<'_>) -> (&str, &str) {
    (node.tag(), node.classes().next().unwrap_or_default().trim_end_matches(|it: char| it.is_ascii_digit()))
}
