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
