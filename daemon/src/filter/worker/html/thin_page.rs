//! Says why a page has next to no text, where the page itself tells.

use url::Url;

use super::page::{Node, Page};
use super::visibility::{LITTLE_TEXT, size_with_scripts};

pub fn explain(page: &Page<'_>, base: &Url) -> Option<String> {
    let size = size_with_scripts(page.body());
    if size >= LITTLE_TEXT {
        return None;
    }
    let mut nodes = page.root().subtree();
    if let Some(target) = nodes.clone().find_map(|node| refresh_target(node, base)) {
        return Some(format!("The page sends a browser on to {target}: fetch that"));
    }
    let has_script = nodes.clone().any(|node| node.tag() == "script" && !node.get("type").contains("json"));
    let is_drawn_by_script = has_script && (size == 0 || nodes.any(awaits_script));
    is_drawn_by_script.then(|| {
        "The page needs JavaScript to show its content. Look for the data in its scripts (`select: \"script\"`), \
         or for the API that they call"
            .into()
    })
}

/// From `<meta http-equiv="refresh" content="0; url=…">`.
fn refresh_target(node: Node<'_>, base: &Url) -> Option<Url> {
    if node.tag() != "meta" || !node.get("http-equiv").eq_ignore_ascii_case("refresh") {
        return None;
    }
    let (_, target) = node.get("content").split_once([';', ','])?;
    let labelled = target.split_once('=').filter(|(label, _)| label.trim().eq_ignore_ascii_case("url"));
    base.join(labelled.map_or(target, |(_, url)| url).trim().trim_matches(['\'', '"'])).ok()
}

fn awaits_script(node: Node<'_>) -> bool {
    const MOUNT_POINTS: [&str; 7] = ["app", "root", "__next", "__nuxt", "___gatsby", "svelte", "swagger-ui"];
    let is_mount_point = MOUNT_POINTS.contains(&node.get("id")) || node.tag().ends_with("-root");
    let says = |word| node.own_text().to_ascii_lowercase().contains(word);
    (is_mount_point && node.size() < 40)
        || (node.size() > 0 && (says("javascript") || (node.size() < 20 && says("loading"))))
}
