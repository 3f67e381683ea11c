//! The arguments that choose what is shown of a response.

use super::arguments::{Choice, Limit, arguments};
use super::curl::PipedJq;
use crate::error::{Result, invalid};
use crate::filter::{Filters, Format, Parse};

pub const MOST_CHARS: u64 = u32::MAX as u64;

arguments! {
    pub struct ViewArguments {
        /// jq program
        jq: Option<String>,
        /// What jq reads the body as (default: detect)
        parse: Option<Parse>,
        /// jq runs once, on the array of all pages, events or items
        slurp: Option<bool>,
        /// CSS selector
        select: Option<String>,
        /// text: no markup or quotes
        format: Option<Format>,
        /// Only passages with this text
        find: Option<String>,
        /// Most characters of body
        max_chars: Option<Limit<MOST_CHARS>>,
    }
}

impl Choice for Format {
    const CHOICES: &[(&str, Self)] = &[
        ("raw", Self::Raw),
        ("markdown", Self::Markdown),
        ("text", Self::Text),
        ("forms", Self::Forms),
        ("image", Self::Image),
    ];
}

impl Choice for Parse {
    const CHOICES: &[(&str, Self)] = &[
        ("json", Self::Json),
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("yaml", Self::Yaml),
        ("toml", Self::Toml),
        ("xml", Self::Xml),
        ("text", Self::Text),
    ];
}

impl ViewArguments {
    pub fn max_chars(&self) -> Option<usize> {
        self.max_chars.map(|Limit(most)| most as usize)
    }

    /// `piped` is the jq that a pasted command ends in.
    pub fn into_filters(self, piped: Option<PipedJq>) -> Result<Filters> {
        let Self { mut jq, parse, slurp, select, mut format, find, .. } = self;
        let mut slurp = slurp.unwrap_or(false);
        if let Some(piped) = piped {
            if jq.replace(piped.program).is_some() {
                return Err(invalid("`curl` already ends in jq; give one program"));
            }
            slurp |= piped.slurps;
            format = format.or(piped.is_raw.then_some(Format::Text));
        }
        // These two say how jq reads, so alone they show what it would get.
        let reads_html = select.is_some() || matches!(format, Some(Format::Markdown | Format::Forms | Format::Image));
        if jq.is_none() && !reads_html && (slurp || parse.is_some_and(|parse| parse != Parse::Text)) {
            jq = Some(".".into());
        }
        Ok(Filters { parse, slurp: slurp && jq.is_some(), jq, select, format, find })
    }
}
