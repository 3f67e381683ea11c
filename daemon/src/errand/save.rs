//! `download`: an errand that ends in a file. A body that needs no reading goes there in constant memory.

use std::time::Instant;

use http_mcp_proto::results::SavedFile;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::each::{self, Line};
use super::one::check_is_whole;
use super::plan::{Ending, Errand, ErrandRequest, Item, Presentation, Requests};
use super::report;
use crate::call::{AttemptSummary, Call, Collected, IntoFile, PagesRead, execute, refused_status};
use crate::document::Data;
use crate::error::{Result, internal};
use crate::files::DownloadWriter;
use crate::filter::Filters;
use crate::redact::MARK;
use crate::reply::{Output, StreamRedactor};
use crate::responses::ViewRequest;

#[skip_serializing_none]
#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    file: SavedFile,
    failed: Option<usize>,
    #[serde(flatten)]
    pages: PagesRead,
    #[serde(flatten)]
    summary: AttemptSummary,
}

pub async fn run(errand: &Errand, call: &Call) -> Result<Output> {
    let Ending::Save(file) = &errand.ending else { return Err(internal("there is no file to save")) };
    match &errand.requests {
        Requests::One(request) => Ok(Output::new(&save_one(errand, call, request, file.clone()).await?)),
        Requests::Each(items) if items.iter().all(|item| item.output_path.is_some()) => {
            save_each(errand, call, items, file).await
        }
        Requests::Each(items) => {
            let writer = DownloadWriter::start(call.download_fence()?, file.destination.clone()).await?;
            let (collected, filters) = each::collect(errand, call, items).await?;
            Ok(Output::new(&write_view(call, writer, collected, filters, file).await?))
        }
    }
}

async fn save_one(errand: &Errand, call: &Call, request: &ErrandRequest, file: IntoFile) -> Result<Report> {
    if errand.leaves_bodies_alone() && request.form.is_none() {
        return save_as_it_comes(call, request.spec.clone(), file).await;
    }
    // The path is judged before anything is sent.
    let writer = DownloadWriter::start(call.download_fence()?, file.destination.clone()).await?;
    if errand.leaves_bodies_alone() {
        drop(writer);
        return save_as_it_comes(call, errand.spec_for(call, request).await?, file).await;
    }
    write_view(call, writer, errand.collect_one(call, request).await?, errand.filters.clone(), &file).await
}

async fn save_as_it_comes(call: &Call, spec: crate::call::RequestSpec, file: IntoFile) -> Result<Report> {
    let (file, summary) = execute(call, spec, file).await?;
    Ok(Report { file, failed: None, pages: PagesRead::default(), summary })
}

async fn save_each(errand: &Errand, call: &Call, items: &[Item], file: &IntoFile) -> Result<Output> {
    let started = Instant::now();
    let save = |item: &Item| {
        let mut file = file.clone();
        file.destination.path = item.output_path.clone().unwrap_or_default();
        let request = item.request.clone();
        async move {
            let Report { file, pages, summary, .. } = save_one(errand, call, &request, file).await?;
            Ok(Line::of_file(file, pages, summary.warning))
        }
    };
    let lines = each::run(errand, call, items, |item| Box::pin(save(item))).await;
    report::show(call, each::as_lines(&lines, call, started).await, Filters::default(), &Presentation::default()).await
}

async fn write_view(
    call: &Call,
    mut writer: DownloadWriter,
    collected: Collected,
    filters: Filters,
    file: &IntoFile,
) -> Result<Report> {
    if let (None, Some(status @ 300..)) = (&collected.late_error, collected.document.status) {
        return Err(refused_status(status));
    }
    check_is_whole(&collected).map_err(|error| error.add_sentence("Nothing was saved"))?;
    let Collected { document, raw_body, head, pages, mut summary, failed, .. } = collected;
    let status = document.status.unwrap_or(200);
    let (bytes, was_redacted) = match document.data {
        _ if let Some(raw) = raw_body => (raw.bytes, document.redacted),
        Data::Binary(bytes) if !filters.any() => (bytes, document.redacted),
        _ => {
            let ends_with_newline = filters.any() || head.is_none();
            let view = ViewRequest { filters, ..ViewRequest::default() };
            let (excerpt, mut shown) = call.responses().show(document, view, &call.viewer().await).await?;
            summary.warning.add_all(excerpt.warning);
            if ends_with_newline && !shown.body.is_empty() {
                shown.body.push('\n');
            }
            (shown.body.into_bytes(), shown.was_redacted)
        }
    };
    let length = bytes.len() as u64;
    file.check_size(call, length)?;
    let mut redactor = StreamRedactor::refusing();
    redactor.note_masking(was_redacted && memchr::memmem::find(&bytes, MARK.as_bytes()).is_some())?;
    writer.write(redactor.pass(bytes.into(), &call.redactor().await)?).await?;
    writer.write(redactor.finish()).await?;
    let path = writer.publish().await?.display().to_string();
    let (url, content_type) = head.map(|head| (head.url, head.content_type)).unwrap_or_default();
    Ok(Report {
        file: SavedFile { path, bytes: length, status, content_type, url, truncated: false },
        failed,
        pages,
        summary,
    })
}
