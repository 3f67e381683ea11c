//! A PDF's text. A page that cannot be read costs only that page.

mod glyphs;
mod lines;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use cpu_time::ProcessTime;
use glyphs::PageContent;
use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use parking_lot::Mutex;
use url::Url;

use super::{Filtered, Notes};

/// Within the worker's limit, so that a very long document gives its first pages and not an error.
const TIME_FOR_PAGES: Duration = Duration::from_millis(3500);
const MOST_NAMED_PAGES: usize = 20;

/// Each thread reads the fonts again.
const PAGES_WORTH_A_THREAD: usize = 16;
const MOST_HELPERS: usize = 3;
const STACK_BYTES: usize = 16 << 20;

struct PageText {
    number: usize,
    text: String,
    flaw: Option<Flaw>,
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    Damaged,
    OnlyPictures,
}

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
    let numbers = first.max(1)..pdf.pages().len() + 1;
    let pages = read_pages(&pdf, numbers.clone(), started);
    if let Some(number) = numbers.clone().nth(pages.len()) {
        notes.warnings.add(format!("Time ran out before page {number}: add `#page={number}` to the URL for the rest"));
    }
    let mut text = String::new();
    for page in &pages {
        if page.number > 1 {
            text.push_str(&format!("\n\n<!-- page {} -->\n\n", page.number));
        }
        text.push_str(&page.text);
    }
    let with_flaw = |flaw| pages.iter().filter(|page| page.flaw == Some(flaw)).map(|page| page.number).collect();
    let damaged: Vec<_> = with_flaw(Flaw::Damaged);
    let pictures: Vec<_> = with_flaw(Flaw::OnlyPictures);
    notes.warnings.add_all(about(&damaged, "could not be read in full: look for another form of the document"));
    notes.warnings.add_all(about(&pictures, "are pictures with no text, as a scan is: `download` the file for OCR"));
    Ok(text.trim().to_owned())
}

/// In order. If time runs out, they are the first ones.
fn read_pages(pdf: &Pdf, numbers: Range<usize>, started: ProcessTime) -> Vec<PageText> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let helpers = (numbers.len() / PAGES_WORTH_A_THREAD).min(cores - 1).min(MOST_HELPERS);
    let unread = Mutex::new(numbers);
    let pages = Mutex::new(Vec::new());
    let read = || {
        let cache = InterpreterCache::new();
        let next = || if started.elapsed() < TIME_FOR_PAGES { unread.lock().next() } else { None };
        while let Some(number) = next() {
            let page = read_page(pdf, number, &cache);
            pages.lock().push(page);
        }
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            // One that cannot start leaves its pages to the others.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read);
        }
        read();
    });
    let mut pages = pages.into_inner();
    pages.sort_by_key(|page| page.number);
    pages
}

fn read_page<'a>(pdf: &'a Pdf, number: usize, cache: &InterpreterCache<'a>) -> PageText {
    let read = || {
        let content = PageContent::of(&pdf.pages()[number - 1], pdf, cache);
        let flaw = match content.has_lost_text() {
            true => Some(Flaw::Damaged),
            false => content.is_only_pictures().then_some(Flaw::OnlyPictures),
        };
        PageText { number, text: lines::arrange(content.glyphs), flaw }
    };
    catch_unwind(AssertUnwindSafe(read)).unwrap_or(PageText { number, text: String::new(), flaw: Some(Flaw::Damaged) })
}

fn about(pages: &[usize], problem: &str) -> Option<String> {
    let named: Vec<_> = pages.iter().take(MOST_NAMED_PAGES).map(usize::to_string).collect();
    let more =
        if pages.len() > named.len() { format!(" and {} more", pages.len() - named.len()) } else { String::new() };
    (!pages.is_empty()).then(|| format!("These pages of the PDF (page {}{more}) {problem}", named.join(", ")))
}
