//! Which filter reads which kind of body, page by page.

use url::Url;

use super::query::Query;
use super::{Filtered, Notes, Source, check_size, html, pdf, selector, xml};
use crate::document::Syntax;
use crate::filter::{Filters, Format};

pub fn run(filters: &Filters, source: &Source, input: &[u8], notes: &mut Notes) -> Filtered {
    if let (Some(program), Some(Format::Forms), [(url, _), ..]) = (&filters.jq, filters.format, &source.pages[..])
        && input.trim_ascii_start().starts_with(b"<")
    {
        let forms = run(&Filters { jq: None, slurp: false, ..filters.clone() }, source, input, notes)?;
        let pages = vec![(url.clone(), 0..forms.len())];
        let as_json = Source { media_type: "application/json".into(), is_cut: false, syntax: Syntax::Other, pages };
        return run(&Filters { slurp: filters.slurp, ..filters.with_only(program) }, &as_json, forms.as_bytes(), notes);
    }
    let query = filters.jq.as_deref().map(|code| Query::compile(code, filters, source)).transpose()?;
    filters.select.as_deref().map(selector::compile).transpose()?;
    let pages: Vec<_> = source.pages.iter().map(|(url, range)| (url, &input[range.clone()])).collect();
    let mut results = Vec::new();
    let mut size = 0;
    for together in pages.chunks(if filters.slurp { usize::MAX } else { 1 }) {
        let (url, page) = together[0];
        let text = match &query {
            Some(query) if filters.read_html() => {
                html::filter(filters, &query.run(together, notes)?, &without_fragment(url), notes)?
            }
            Some(query) => query.run(together, notes)?,
            None => read_markup(filters, source, page, url, notes)?,
        };
        size += text.len();
        check_size(size)?;
        results.extend(Some(text).filter(|text| !text.is_empty()));
    }
    let is_markdown = filters.format == Some(Format::Markdown);
    match <[String; 1]>::try_from(results) {
        Ok([only]) => Ok(only),
        Err(results) => Ok(results.join(if is_markdown { "\n\n" } else { "\n" })),
    }
}

fn read_markup(filters: &Filters, source: &Source, page: &[u8], url: &Url, notes: &mut Notes) -> Filtered {
    let only_prose = filters.give_prose() && filters.select.is_none();
    if pdf::is_pdf(page) {
        let unsuitable = "the body is a PDF: use `format: \"markdown\"` alone for its text";
        return if only_prose { pdf::text(page, url, notes) } else { Err(unsuitable.into()) };
    }
    let text = str::from_utf8(page).map_err(|_| "this filter needs HTML or a PDF, and the body is binary")?;
    match (source.syntax, &filters.select) {
        (Syntax::Html, _) => html::filter(filters, text, url, notes),
        (Syntax::Xml, Some(css)) if filters.format != Some(Format::Forms) => {
            xml::select(text, css, filters.give_prose(), notes)
        }
        // Any other text is already as near to prose as it will get.
        _ if only_prose => Ok(text.to_owned()),
        (Syntax::Markdown, _) => {
            Err("the server sent markdown, and this filter needs HTML: fetch the page again with it".into())
        }
        _ => html::filter(filters, text, url, notes),
    }
}

/// The fragment of an API's URL says nothing about the HTML inside its answer.
fn without_fragment(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_fragment(None);
    url
}
