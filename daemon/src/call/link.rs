//! The `Link` header (RFC 8288).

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
    let (mut is_quoted, mut is_escaped) = (false, false);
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
