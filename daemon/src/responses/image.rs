//! `format: "image"`.

use base64::prelude::*;

use crate::document::Document;
use crate::error::{Because, Kind, Result};
use crate::reply::Image;

const LARGEST: usize = 16 << 20;

pub fn of(document: &Document) -> Result<Image> {
    let media_type = document.media_type.replace("image/jpg", "image/jpeg");
    if !["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type.as_str()) {
        let problem = format!("`format: \"image\"` takes PNG, JPEG, GIF or WebP, and this is `{media_type}`");
        return Err(Kind::Filter.because(problem));
    }
    let bytes = document.data.as_bytes();
    if bytes.len() > LARGEST || document.aborted.is_some() {
        return Err(Kind::TooLarge.because("the image is over 16 MiB, or did not arrive whole; use action `download`"));
    }
    Ok(Image { media_type, base64: BASE64_STANDARD.encode(bytes) })
}
