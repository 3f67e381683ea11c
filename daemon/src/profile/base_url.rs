//! The secrets that a `base_url` may hold, as a webhook's does.

use url::Url;

use crate::ids;
use crate::short_url::LONGEST_SEGMENT;

/// For a URL that is written in config.toml. A long name or a UUID says where things are, and must stay readable.
pub fn tokens_in(url: &Url) -> impl Iterator<Item = &str> {
    let is_random = |word: &str| {
        let mixes_cases = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
        word.len() > LONGEST_SEGMENT / 2 && (mixes_cases || word.contains(|it: char| it.is_ascii_digit()))
    };
    let is_token = move |segment: &&str| {
        let has_random_word = segment.split(['-', '_', '.', ':']).any(is_random);
        let is_lower_case_name = segment.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte));
        let is_mixed = segment.contains(char::is_uppercase) && segment.contains(|it: char| it.is_ascii_digit());
        segment.len() > LONGEST_SEGMENT
            && !is_lower_case_name
            && (has_random_word || is_mixed)
            && !ids::is_uuid(segment)
    };
    segments(url).filter(is_token)
}

/// For a URL that comes from a file or a command, and so is a secret by the user's own word.
pub fn secret_parts(url: &Url) -> impl Iterator<Item = &str> {
    let longest = segments(url).max_by_key(|segment| segment.len());
    segments(url).filter(move |segment| segment.len() > LONGEST_SEGMENT || Some(*segment) == longest)
}

fn segments(url: &Url) -> impl Iterator<Item = &str> {
    url.path_segments().into_iter().flatten()
}
