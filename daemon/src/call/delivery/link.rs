//! Links to a next page: in the `Link` header (RFC 8288), and in HTML.

use std::sync::LazyLock;

use regex::Regex;

const LONGEST_TAG: usize = 4096;

/// The target of the first `<link>` or `<a>` with `rel="next"`. A scan, since every page pays for it.
pub fn next_in_html(html: &str) -> Option<String> {
    static RELATION: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#"(?i-u)rel\s*=\s*(?:["'](?:[\w-]+\s+)*next["'\s]|next[\s>])"#));
    static TARGET: LazyLock<Regex> = LazyLock::new(|| href_of("^(?:a|link)"));
    RELATION.find_iter(html).take(16).find_map(|found| {
        let around = html.floor_char_boundary(found.start().saturating_sub(LONGEST_TAG));
        let start = around + html[around..found.start()].rfind('<')? + 1;
        let is_attribute =
            !html[start..found.start()].contains('>') && html[..found.start()].ends_with(char::is_whitespace);
        let (_, [href]) = TARGET.captures(&html[start..html.floor_char_boundary(start + 2 * LONGEST_TAG)])?.extract();
        (is_attribute && !href.starts_with('#')).then(|| html_escape::decode_html_entities(href).into_owned())
    })
}

/// What the page's links are relative to, if it says.
pub fn base_in_html(html: &str) -> Option<String> {
    static BASE: LazyLock<Regex> = LazyLock::new(|| href_of("<base"));
    let (_, [href]) = BASE.captures(html)?.extract();
    Some(html_escape::decode_html_entities(href).into_owned())
}

fn href_of(tag: &str) -> Regex {
    compiled(&format!(r#"(?i){tag}\s(?:[^>]*\s)?href\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s"'>]+))"#))
}

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The target of the first link whose relations include `next`.
pub fn next_link(header: &str) -> Option<&str> {
    let mut rest = header;
    loop {
        let (target, after) = rest.split_once('<')?.1.split_once('>')?;
        let (parameters, others) = split_unquoted(after, ',');
        if relations(parameters)
            .is_some_and(|all| all.split_ascii_whitespace().any(|it| it.eq_ignore_ascii_case("next")))
        {
            return Some(target.trim());
        }
        rest = others;
    }
}

fn relations(mut parameters: &str) -> Option<&str> {
    while !parameters.is_empty() {
        let (parameter, others) = split_unquoted(parameters, ';');
        match parameter.split_once('=') {
            Some((name, value)) if name.trim().eq_ignore_ascii_case("rel") => {
                return Some(value.trim().trim_matches('"'));
            }
            _ => parameters = others,
        }
    }
    None
}

/// Splits at the first `separator` that is outside quotes.
fn split_unquoted(text: &str, separator: char) -> (&str, &str) {
    let mut is_quoted = false;
    let mut is_escaped = false;
    let is_separator = |c| {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = is_quoted,
            '"' => is_quoted = !is_quoted,
            _ => return c == separator && !is_quoted,
        }
        false
    };
    text.split_once(is_separator).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::next_link;
    use crate::fuzz::seeded;

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn finds_next_whatever_stands_beside_it(
            target in "/[a-z,;=?&]{0,12}",
            title in r#"([a-z ,;<>=]|rel=next|\\"){0,8}"#,
            relation in r#"next|"next"|"last NEXT""#,
        ) {
            let others = format!(r#"</a,b>; title="{title}"; rel=prev, </c>; rel="next-archive""#);
            prop_assert_eq!(next_link(&others), None);
            let header = format!(r#"{others},<{target}> ;title="{title}"; REL = {relation}, </z>; rel=next"#);
            prop_assert_eq!(next_link(&header), Some(&*target));
        }
    }
}
