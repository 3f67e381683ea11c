//! Which filter reads which kind of body, page by page.

use bytes::Bytes;
use url::Url;

use super::jq::Program;
use super::json::{self, Strings};
use super::{Filtered, Notes, Source, check_size, html, pdf, xml};
use crate::document::Syntax;
use crate::filter::{Filters, Format};

pub fn run(filters: &Filters, source: &Source, input: &Bytes, notes: &mut Notes) -> Filtered {
    let program = filters.jq.as_deref().map(Program::compile).transpose()?;
    let mut results = Vec::new();
    let mut size = 0;
    for (url, range) in &source.pages {
        let page = &input.slice(range.clone());
        let text = match &program {
            Some(program) if filters.read_html() => {
                let text = json::run(program, page, source, Strings::Bare, notes)?;
                html::filter(filters, &text, &without_fragment(url), notes)?
            }
            Some(program) => json::run(program, page, source, Strings::Quoted, notes)?,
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

fn read_markup(filters: &Filters, source: &Source, page: &Bytes, url: &Url, notes: &mut Notes) -> Filtered {
    let is_markdown = filters.format == Some(Format::Markdown);
    let only_markdown = is_markdown && filters.select.is_none();
    if pdf::is_pdf(page) {
        let unsuitable = "the body is a PDF: use `format: \"markdown\"` alone for its text";
        return if only_markdown { pdf::text(page, url, notes) } else { Err(unsuitable.into()) };
    }
    let text = str::from_utf8(page).map_err(|_| "this filter needs HTML or a PDF, and the body is binary")?;
    match (source.syntax, &filters.select) {
        (Syntax::Html, _) => html::filter(filters, text, url, notes),
        (Syntax::Xml, Some(css)) if filters.format != Some(Format::Forms) => xml::select(text, css, is_markdown, notes),
        // Any other text is already as near to markdown as it will get.
        _ if only_markdown => Ok(text.to_owned()),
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
