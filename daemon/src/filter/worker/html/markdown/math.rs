//! Formulas, once each, as TeX between dollar signs.

use crate::filter::worker::html::page::Node;

pub fn formula(node: Node<'_>) -> Option<String> {
    let is_math_image = || node.classes().any(|class| class == "latex" || class.contains("math"));
    let tex = match node.tag() {
        "math" => source_of(node).unwrap_or_else(|| spell(node)),
        "script" if node.get("type").starts_with("math/tex") => node.text(),
        "img" if is_math_image() && !node.get("alt").is_empty() => node.get("alt").to_owned(),
        // TeX that a script would have set, with its own delimiters.
        "span" | "div" if node.has_class("math") && node.children().all(Node::is_text) => return Some(node.words()),
        _ => return None,
    };
    Some(format!("${}$", tex.split_whitespace().collect::<Vec<_>>().join(" ")))
}

/// KaTeX and MathJax draw a formula beside its source.
pub fn is_second_rendering(node: Node<'_>) -> bool {
    let is_drawing = node.classes().any(|class| class == "katex-html" || class.starts_with("MathJax"));
    let is_source = |it: Node<'_>| it.has_class("katex-mathml") || it.get("type").starts_with("math/tex");
    is_drawing && node.parent().children().any(is_source)
}

fn source_of(math: Node<'_>) -> Option<String> {
    let annotation = math.subtree().find(|node| node.tag() == "annotation" && node.get("encoding").ends_with("x-tex"));
    annotation.map(Node::text).or_else(|| math.attribute("alttext").map(str::to_owned))
}

/// MathML as TeX.
fn spell(node: Node<'_>) -> String {
    let children = node.children().filter(|child| !child.is_text() || child.size() > 0);
    let parts: Vec<_> = children.map(spell).collect();
    let group = |part: &String| if part.chars().count() == 1 { part.clone() } else { format!("{{{part}}}") };
    match (node.tag(), &parts[..]) {
        ("", _) => node.own_text().trim().into(),
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("msup" | "mover", [base, above]) => format!("{}^{}", group(base), group(above)),
        ("msub" | "munder", [base, below]) => format!("{}_{}", group(base), group(below)),
        ("msubsup" | "munderover", [base, below, above]) => {
            format!("{}_{}^{}", group(base), group(below), group(above))
        }
        ("mfrac", [above, below]) => format!(r"\frac{{{above}}}{{{below}}}"),
        ("mroot", [base, degree]) => format!(r"\sqrt[{degree}]{{{base}}}"),
        ("msqrt", _) => format!(r"\sqrt{{{}}}", parts.concat()),
        ("mfenced", _) => format!("({})", parts.join(", ")),
        ("mtable", _) => parts.join(r" \\ "),
        ("mtr", _) => parts.join(" & "),
        ("mspace", _) => " ".into(),
        _ => parts.concat(),
    }
}
