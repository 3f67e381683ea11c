//! A PDF's text. A page that cannot be read costs only that page.

mod glyphs;
mod lines;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use cpu_time::ProcessTime;
use glyphs::PageContent;
use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use url::Url;

use super::{Filtered, Notes};

/// Within the worker's limit, so that a very long document gives its first pages and not an error.
const TIME_FOR_PAGES: Duration = Duration::from_millis(3500);
const MOST_NAMED_PAGES: usize = 20;

pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"%PDF-")
}

/// From the page that the URL's `#page=N` names, as a viewer opens it.
pub fn text(bytes: &[u8], url: &Url, notes: &mut Notes) -> Filtered {
    let started = ProcessTime::now();
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => "the PDF needs a password",
        _ => "the PDF is damaged, and cannot be read",
    })?;
    let first = url.fragment().and_then(|it| it.strip_prefix("page=")?.split('&').next()?.parse().ok()).unwrap_or(1);
    if first > pdf.pages().len() {
        return Err(format!("the PDF has {} pages", pdf.pages().len()));
    }
    let cache = InterpreterCache::new();
    let mut text = String::new();
    let mut damaged = Vec::new();
    let mut pictures = Vec::new();
    for (number, page) in (1..).zip(pdf.pages().iter()).skip(first.saturating_sub(1)) {
        if started.elapsed() > TIME_FOR_PAGES {
            notes
                .warnings
                .add(format!("Time ran out before page {number}: add `#page={number}` to the URL for the rest"));
            break;
        }
        if number > 1 {
            text.push_str(&format!("\n\n<!-- page {number} -->\n\n"));
        }
        let Ok(content) = catch_unwind(AssertUnwindSafe(|| PageContent::of(page, &pdf, &cache))) else {
            damaged.push(number);
            continue;
        };
        if content.has_lost_text() {
            damaged.push(number);
        } else if content.is_only_pictures() {
            pictures.push(number);
        }
        text.push_str(&lines::arrange(content.glyphs));
    }
    notes.warnings.add_all(about(&damaged, "could not be read in full: look for another form of the document"));
    notes.warnings.add_all(about(&pictures, "are pictures with no text, as a scan is: `download` the file for OCR"));
    Ok(text.trim().to_owned())
}

fn about(pages: &[usize], problem: &str) -> Option<String> {
    let named: Vec<_> = pages.iter().take(MOST_NAMED_PAGES).map(usize::to_string).collect();
    let more =
        if pages.len() > named.len() { format!(" and {} more", pages.len() - named.len()) } else { String::new() };
    (!pages.is_empty()).then(|| format!("These pages of the PDF (page {}{more}) {problem}", named.join(", ")))
}
