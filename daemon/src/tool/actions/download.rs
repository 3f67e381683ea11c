//! `download`: an errand whose result is saved as a file.

use super::Action;
use crate::call::IntoFile;
use crate::errand::{Ending, Errand, Requests};
use crate::error::{Result, invalid};
use crate::files::Destination;
use crate::reply::Output;
use crate::tool::arguments::{Limit, arguments, wrong};
use crate::tool::definition::Context;
use crate::tool::errand_arguments::ErrandArguments;

arguments! {
    pub struct Arguments {
        pub errand: ErrandArguments,
        /// download: file to write; with each, may hold {}
        output_path: String,
        /// download: replace the file
        overwrite: Option<bool>,
        /// download: expected hash
        sha256: Option<String>,
        max_body_bytes: Option<Limit>,
    }
}

pub struct Download(pub Errand);

impl Action for Download {
    const NAMES: &[(&str, ())] = &[("download", ())];
    type Variant = ();
    type Arguments = Arguments;

    fn new((): (), arguments: Arguments) -> Result<Self> {
        let destination = Destination {
            path: arguments.output_path,
            overwrite: arguments.overwrite.unwrap_or(false),
            sha256: arguments.sha256.as_deref().map(hash_in_hex).transpose()?,
        };
        let max_bytes = arguments.max_body_bytes.map(|Limit(bytes)| bytes);
        let errand = arguments.errand.into_errand(
            Some(http::Method::GET),
            max_bytes,
            Ending::Save(IntoFile { destination, max_bytes }),
        )?;
        if let Requests::Each(items) = &errand.requests {
            match (items.iter().all(|item| item.output_path.is_some()), errand.filters.any()) {
                (false, false) => {
                    return Err(invalid("with `each`, `output_path` needs a `{}`, or a filter for one file"));
                }
                (true, _) if errand.filters.slurp => {
                    return Err(invalid("`slurp` gives one file; take `{}` out of `output_path`"));
                }
                _ => {}
            }
        }
        Ok(Self(errand))
    }

    fn perform(self, context: &Context) -> impl Future<Output = Result<Output>> {
        self.0.run(&context.call)
    }

    fn errand(&self) -> Option<&Errand> {
        Some(&self.0)
    }
}

fn hash_in_hex(written: &str) -> Result<String> {
    let hash = written.trim().trim_start_matches("sha256:").to_lowercase();
    if hash.len() != 64 || hex::decode(&hash).is_err() {
        return Err(wrong("sha256", "64 hex digits"));
    }
    Ok(hash)
}
