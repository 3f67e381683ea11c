//! Builtins over dates. A broken-down time is `[year, month from 0, day, hour, minute, second, weekday, day of year]`.

use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use super::Builtin;
use crate::filter::worker::jq::value::{Error, Result, Value};

pub fn all() -> Vec<Builtin> {
    vec![
        builtin!("now", |_| Ok(Timestamp::now().as_duration().as_secs_f64())),
        builtin!("gmtime", |input| break_down(input.float()?, TimeZone::UTC)),
        builtin!("localtime", |input| break_down(input.float()?, TimeZone::system())),
        builtin!("mktime", |input| Ok(assemble(&input, TimeZone::UTC)?.timestamp().as_second())),
        // The C library calls UTC so.
        builtin!("strftime", |input, form| write(&input, &form.text()?.replace("%Z", "GMT"), TimeZone::UTC)),
        builtin!("strflocaltime", |input, form| write(&input, form.text()?, TimeZone::system())),
        builtin!("strptime", |input, form| read(input.text()?, form.text()?)),
    ]
}

fn at_second(seconds: f64, zone: TimeZone) -> Result<ZonedDateTime> {
    Ok(Timestamp::from_second(seconds as i64).map_err(Error::str)?.to_zoned_datetime(zone))
}

fn break_down(seconds: f64, zone: TimeZone) -> Result {
    Ok(fields(at_second(seconds, zone)?.datetime(), seconds - seconds.floor()))
}

fn fields(time: DateTime, fraction: f64) -> Value {
    let small = [time.month() - 1, time.day(), time.hour(), time.minute()].map(f64::from);
    let second = f64::from(time.second()) + fraction;
    let rest = [second, time.weekday().to_sunday_zero_offset().into(), (time.day_of_year() - 1).into()];
    [time.year().into()].into_iter().chain(small).chain(rest).map(Value::from).collect()
}

/// A field past its range carries into the next, as in C.
fn assemble(input: &Value, zone: TimeZone) -> Result<ZonedDateTime> {
    let mut given = [0; 6];
    for (field, item) in given.iter_mut().zip(input.items()?) {
        *field = if item.is_nan() { return Err(input.is_not("a date")) } else { item.float()? as i32 };
    }
    let [year, month, day, hour, minute, second] = given.map(i64::from);
    let within_month = SignedDuration::from_secs((((day - 1) * 24 + hour) * 60 + minute) * 60 + second);
    let time = Span::new().try_months(year * 12 + month).and_then(|months| DateTime::ZERO.checked_add(months));
    time.and_then(|time| time.checked_add(within_month)?.to_zoned_datetime(zone)).map_err(Error::str)
}

fn write(input: &Value, form: &str, zone: TimeZone) -> Result<String> {
    let time = if let Ok(seconds) = input.float() { at_second(seconds, zone)? } else { assemble(input, zone)? };
    let as_in_c = Config::new().custom(PosixCustom::new());
    BrokenDownTime::from(&time).to_string_with_config(&as_in_c, form).map_err(Error::str)
}

/// As in jq, a zone or an offset is read and has no effect.
fn read(text: &str, form: &str) -> Result {
    let mismatch = || Error::str(format!("the date {} does not fit {}", Value::from(text), Value::from(form)));
    let parsed = match (form.strip_suffix("%Z"), form.split_once("%z")) {
        (Some(form), _) => BrokenDownTime::parse(form, text.trim_end_matches(char::is_alphabetic)),
        (_, Some((before, ""))) if text.ends_with('Z') => BrokenDownTime::parse(format!("{before}Z"), text),
        (_, Some((before, after))) => {
            BrokenDownTime::parse(form, text).or_else(|_| BrokenDownTime::parse(format!("{before}%:z{after}"), text))
        }
        _ => BrokenDownTime::parse(form, text),
    };
    let parsed = parsed.map_err(|_| mismatch())?;
    if let Some(instant) = parsed.timestamp() {
        return Ok(fields(Offset::UTC.to_datetime(instant), 0.0));
    }
    let date = parsed.to_date().map_err(|_| mismatch().to_string() + "; a whole date is needed").map_err(Error::str)?;
    let clock = parsed.to_time().unwrap_or_default();
    Ok(fields(Date::to_datetime(date, clock), 0.0))
}
