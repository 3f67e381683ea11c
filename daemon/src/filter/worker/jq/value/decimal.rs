//! A number as it was written. jq keeps every digit of one until it calculates with it.

use std::cmp::Ordering;
use std::fmt;

/// `digits` × 10^`exponent`.
pub struct Decimal {
    is_negative: bool,
    /// With no leading zero, unless it is just "0".
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Takes what `tonumber` takes: `+1`, `007`, `.5` and `1.` too.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.trim_prefix(['+', '-']);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let zeros = digits.len() - digits.trim_start_matches('0').len();
        Some(Self {
            is_negative: text.starts_with('-'),
            digits: digits[zeros.min(digits.len() - 1)..].to_owned(),
            exponent: exponent.parse::<i64>().ok()?.clamp(-1 << 40, 1 << 40) - fraction.len() as i64,
        })
    }

    /// How many digits stand before the decimal point; zero or less for a fraction.
    fn point(&self) -> i64 {
        self.digits.len() as i64 + self.exponent
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sign = |it: &Self| if it.digits == "0" { 0 } else { 1 - 2 * i8::from(it.is_negative) };
        let by_digits = self.digits.trim_end_matches('0').cmp(other.digits.trim_end_matches('0'));
        let by_size = self.point().cmp(&other.point()).then(by_digits);
        sign(self).cmp(&sign(other)).then(match sign(self) {
            0 => Ordering::Equal,
            1 => by_size,
            _ => by_size.reverse(),
        })
    }

    /// As jq prints the result of a calculation.
    pub fn write_as_float(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.point() > -4 && self.exponent <= 15 {
            return self.write_plain(out);
        }
        self.write_mantissa(out)?;
        write!(out, "e{:+03}", self.point() - 1)
    }

    fn write_plain(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zeros = |count: i64| "0".repeat(count as usize);
        match self.point() {
            _ if self.exponent >= 0 => write!(out, "{}{}{}", self.sign(), self.digits, zeros(self.exponent)),
            point @ ..=0 => write!(out, "{}0.{}{}", self.sign(), zeros(-point), self.digits),
            point => {
                let (whole, fraction) = self.digits.split_at(point as usize);
                write!(out, "{}{whole}.{fraction}", self.sign())
            }
        }
    }

    fn write_mantissa(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, rest) = self.digits.split_at(1);
        write!(out, "{}{first}{}{rest}", self.sign(), if rest.is_empty() { "" } else { "." })
    }

    fn sign(&self) -> &'static str {
        if self.is_negative { "-" } else { "" }
    }
}

/// As jq prints a number that it has only read.
impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.exponent <= 0 && self.point() > -6 {
            return self.write_plain(out);
        }
        self.write_mantissa(out)?;
        write!(out, "E{:+}", self.point() - 1)
    }
}
