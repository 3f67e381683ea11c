//! `download`: a GET whose response is saved as a file.

use super::Action;
use super::request::ExtentArguments;
use crate::call::{self, IntoFile, RequestSpec};
use crate::error::{Result, invalid};
use crate::files::Destination;
use crate::reply::Output;
use crate::tool::arguments::{Limit, arguments, wrong};
use crate::tool::definition::Context;
use crate::tool::request_arguments::RequestArguments;
use crate::tool::view_arguments::ViewArguments;

arguments! {
    pub struct Arguments {
        pub request: RequestArguments,
        /// download: file to write
        output_path: String,
        /// download: replace the file (default false)
        overwrite: Option<bool>,
        /// download: expected hash, in hex
        sha256: Option<String>,
        max_body_bytes: Option<Limit>,
        view: ViewArguments,
        extent: ExtentArguments,
    }
}

pub struct Download {
    pub spec: RequestSpec,
    pub delivery: IntoFile,
}

impl Action for Download {
    const NAMES: &[&str] = &["download"];
    type Arguments = Arguments;

    fn new(_: &'static str, arguments: Arguments) -> Result<Self> {
        // Ignoring these would look like success.
        if arguments.view.into_filters().any() {
            return Err(invalid("a download is saved as it comes; to filter it, use action `get`"));
        }
        let ExtentArguments { max_pages, next, max_events } = arguments.extent;
        if max_pages.is_some() || next.is_some() || max_events.is_some() {
            return Err(invalid(
                "`max_pages`, `next` and `max_events` do not go with action `download`; use action `get`",
            ));
        }
        let destination = Destination {
            path: arguments.output_path,
            overwrite: arguments.overwrite.unwrap_or(false),
            sha256: arguments.sha256.as_deref().map(hash_in_hex).transpose()?,
        };
        let delivery = IntoFile { destination, max_bytes: arguments.max_body_bytes.map(|Limit(bytes)| bytes) };
        Ok(Self { spec: arguments.request.into_spec(Some("get"))?, delivery })
    }

    fn perform(self, context: &Context) -> impl Future<Output = Result<Output>> {
        call::execute(&context.call, self.spec, self.delivery)
    }

    fn request(&self) -> Option<&RequestSpec> {
        Some(&self.spec)
    }
}

fn hash_in_hex(written: &str) -> Result<String> {
    let hash = written.trim().trim_start_matches("sha256:").to_lowercase();
    if hash.len() != 64 || hex::decode(&hash).is_err() {
        return Err(wrong("sha256", "64 hex digits"));
    }
    Ok(hash)
}
