//! Cookie dates (RFC 6265 §5.1.1), which come in many more spellings than HTTP's own.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;

use crate::clock::Millis;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

pub fn parse(text: &str) -> Option<Millis> {
    let is_delimiter = |c| matches!(c, '\t' | ' '..='/' | ';'..='@' | '['..='`' | '{'..='~');
    let mut time = None;
    let mut day = None;
    let mut month = None;
    let mut year = None;
    for token in text.split(is_delimiter) {
        // Each token fills the first empty field that it fits.
        let _ = fill(&mut time, || time_of_day(token))
            || fill(&mut day, || leading_number(token, 1..=2).map(|(day, _)| day as i8))
            || fill(&mut month, || month_number(token))
            || fill(&mut year, || leading_number(token, 2..=4).map(|(year, _)| year));
    }
    let year = match year? {
        year @ 0..=69 => year + 2000,
        year @ 70..=99 => year + 1900,
        100..=1600 => return None,
        year => year,
    };
    let [hour, minute, second] = time?;
    let moment = DateTime::new(year, month?, day?, hour, minute, second, 0).ok()?;
    Some(moment.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs() * 1000)
}

fn fill<T>(field: &mut Option<T>, parse: impl FnOnce() -> Option<T>) -> bool {
    field.is_none() && {
        *field = parse();
        field.is_some()
    }
}

fn leading_number(token: &str, lengths: RangeInclusive<usize>) -> Option<(i16, &str)> {
    let (digits, rest) = token.split_at(token.bytes().take_while(u8::is_ascii_digit).count());
    lengths.contains(&digits.len()).then_some((digits.parse().ok()?, rest))
}

fn time_of_day(token: &str) -> Option<[i8; 3]> {
    let (hour, rest) = leading_number(token, 1..=2)?;
    let (minute, rest) = leading_number(rest.strip_prefix(':')?, 1..=2)?;
    let (second, _) = leading_number(rest.strip_prefix(':')?, 1..=2)?;
    Some([hour, minute, second].map(|number| number as i8))
}

fn month_number(token: &str) -> Option<i8> {
    let name = token.get(..3)?;
    (1..).zip(MONTHS).find_map(|(number, month)| month.eq_ignore_ascii_case(name).then_some(number))
}
