//! The arguments that choose what is shown of a response.

use super::arguments::{Choice, Limit, arguments};
use crate::filter::{Filters, Format};

pub const MOST_CHARS: u64 = u32::MAX as u64;

arguments! {
    pub struct ViewArguments {
        /// jq program over a JSON body, or each page or event
        jq: Option<String>,
        /// CSS selector over an HTML body
        select: Option<String>,
        /// How to show the body (default raw)
        format: Option<Format>,
        /// Only passages with this text; their offsets are into searched_id
        find: Option<String>,
        /// Most characters of body to return (default: the user's setting)
        max_chars: Option<Limit<MOST_CHARS>>,
    }
}

impl Choice for Format {
    const CHOICES: &[(&str, Self)] =
        &[("raw", Self::Raw), ("markdown", Self::Markdown), ("forms", Self::Forms), ("image", Self::Image)];
}

impl ViewArguments {
    pub fn max_chars(&self) -> Option<usize> {
        self.max_chars.map(|Limit(most)| most as usize)
    }

    pub fn into_filters(self) -> Filters {
        Filters { jq: self.jq, select: self.select, format: self.format, find: self.find }
    }
}
