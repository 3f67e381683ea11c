//! The filters over HTML.

mod forms;
mod main_content;
mod markdown;
mod page;
mod section;
mod thin_page;
mod visibility;

use dom_query::Document;
pub use forms::{Entry, Filling, FormEncoding, Submission};
use page::Page;
use url::Url;

use super::{Filtered, Notes, check_size, selector};
use crate::filter::{Filters, Format};

pub fn fill_form(filling: &Filling, text: &str, url: &Url, notes: &mut Notes) -> Filtered<Submission> {
    let (document, owners) = forms::parse(text);
    let selected = filling.selector.as_deref().map(|css| selector::select(&document, css, notes)).transpose();
    let selected = selected.map_err(|problem| problem.replacen("`select`", "`submit`", 1))?;
    let page = Page::of(&document);
    let selected = selected.map(|nodes| page.nodes_for(&nodes));
    forms::fill(&page, &owners, selected.as_deref(), filling, url, &base_of(&document, url))
}

fn base_of(document: &Document, url: &Url) -> Url {
    document.base_uri().and_then(|base| url.join(&base).ok()).unwrap_or_else(|| url.clone())
}

pub fn filter(filters: &Filters, text: &str, url: &Url, notes: &mut Notes) -> Filtered {
    let (document, owners) = match filters.format {
        Some(Format::Forms) => forms::parse(text),
        _ => (Document::from(text), Default::default()),
    };
    let base = base_of(&document, url);
    let selected = filters.select.as_deref().map(|css| selector::select(&document, css, notes)).transpose()?;
    let page = Page::of(&document);
    notes.warnings.add_all(thin_page::explain(&page, &base));

    let chosen = selected.as_deref().map(|nodes| page.nodes_for(nodes));
    match filters.format {
        Some(Format::Forms) => Ok(forms::describe(&page, &owners, chosen.as_deref(), url, &base)),
        Some(format @ (Format::Markdown | Format::Text)) => {
            let chosen = match chosen {
                Some(nodes) => Some(nodes),
                None => section::named_by(url, &page)?,
            };
            let mut omitted = visibility::hidden(&page);
            let roots = match chosen {
                Some(nodes) => nodes,
                None if filters.find.is_some() => vec![page.body()],
                None => main_content::choose(&page, &mut omitted, notes),
            };
            Ok(markdown::convert(&roots, &omitted, &base, format == Format::Text))
        }
        _ => {
            let mut lines = String::new();
            for element in selected.unwrap_or_default() {
                lines.extend([if lines.is_empty() { "" } else { "\n" }, &element.html()]);
                check_size(lines.len())?;
            }
            Ok(lines)
        }
    }
}
