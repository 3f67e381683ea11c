//! Numbers are jq's doubles, except that integers stay exact.

use std::cmp::Ordering;
use std::fmt;

use ecow::EcoString;
use num_bigint::BigInt;

use super::decimal::Decimal;

/// A longer integer is beyond any double, and counts as infinite.
const MOST_DIGITS: usize = 309;

#[derive(Clone, Debug)]
pub enum Number {
    Int(i64),
    Float(f64),
    /// A fraction or a large integer, as jq would print it.
    Written(EcoString),
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        if is_in_usual_spelling(text) {
            return Some(Self::written(text));
        }
        match Decimal::parse(text) {
            Some(decimal) => Some(Self::written(&decimal.to_string())),
            // NaN and the infinities.
            None => text.parse().ok().map(Self::Float),
        }
    }

    fn written(text: &str) -> Self {
        match text.parse() {
            Ok(integer) if text != "-0" => Self::Int(integer),
            _ => Self::Written(text.into()),
        }
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Int(integer) => *integer as f64,
            Self::Float(float) => *float,
            Self::Written(text) => text.parse().unwrap_or(f64::NAN),
        }
    }

    pub fn is_exact_integer(&self) -> bool {
        match self {
            Self::Int(_) => true,
            Self::Float(_) => false,
            Self::Written(text) => text.len() <= MOST_DIGITS && !text.contains(['.', 'E']),
        }
    }

    fn to_big(&self) -> Option<BigInt> {
        if self.is_exact_integer() { self.to_string().parse().ok() } else { None }
    }

    /// NaN comes first.
    pub fn compare(&self, other: &Self) -> Ordering {
        if let (Self::Int(left), Self::Int(right)) = (self, other) {
            return left.cmp(right);
        }
        let (left, right) = (self.to_f64(), other.to_f64());
        match (left.partial_cmp(&right), self, other) {
            (None, ..) => right.is_nan().cmp(&left.is_nan()),
            (Some(Ordering::Equal), Self::Written(left), Self::Written(right)) if left == right => Ordering::Equal,
            (Some(Ordering::Equal), Self::Int(_) | Self::Written(_), Self::Int(_) | Self::Written(_)) => {
                let digits = Decimal::parse(&self.to_string()).zip(Decimal::parse(&other.to_string()));
                digits.map_or(Ordering::Equal, |(left, right)| left.compare(&right))
            }
            (Some(order), ..) => order,
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.calculate(other, i64::checked_add, |a, b| Some(a + b), |a, b| a + b)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.calculate(other, i64::checked_sub, |a, b| Some(a - b), |a, b| a - b)
    }

    pub fn times(&self, other: &Self) -> Self {
        self.calculate(other, i64::checked_mul, |a, b| Some(a * b), |a, b| a * b)
    }

    /// `None` for a divisor of zero.
    pub fn divided_by(&self, other: &Self) -> Option<Self> {
        let small = |a: i64, b| a.checked_div(b).filter(|quotient| quotient * b == a);
        let big = |a: BigInt, b: BigInt| (&a % &b == BigInt::ZERO).then(|| a / b);
        (other.to_f64() != 0.0).then(|| self.calculate(other, small, big, |a, b| a / b))
    }

    /// Of the operands' whole parts. `None` for a divisor of zero.
    pub fn remainder(&self, other: &Self) -> Option<Self> {
        if self.to_f64().is_nan() || other.to_f64().is_nan() {
            return Some(Self::Float(f64::NAN));
        }
        let whole = |it: &Self| if it.is_exact_integer() { it.clone() } else { Self::Int(it.to_f64() as i64) };
        match (whole(self), whole(other)) {
            (_, divisor) if divisor.to_f64() == 0.0 => None,
            (Self::Int(dividend), Self::Int(divisor)) => Some(Self::Int(dividend.wrapping_rem(divisor))),
            (dividend, divisor) => Some(Self::written(&(dividend.to_big()? % divisor.to_big()?).to_string())),
        }
    }

    /// Exactly if both are integers and the result is one, else with doubles.
    fn calculate(
        &self,
        other: &Self,
        small: impl Fn(i64, i64) -> Option<i64>,
        big: impl Fn(BigInt, BigInt) -> Option<BigInt>,
        float: impl Fn(f64, f64) -> f64,
    ) -> Self {
        let exact = match (self, other) {
            (Self::Int(left), Self::Int(right)) if let Some(result) = small(*left, *right) => Some(Self::Int(result)),
            _ if self.is_exact_integer() && other.is_exact_integer() => {
                let result = self.to_big().zip(other.to_big()).and_then(|(left, right)| big(left, right));
                result.map(|integer| Self::written(&integer.to_string()))
            }
            _ => None,
        };
        let approximate = || float(self.to_f64(), other.to_f64());
        match exact {
            Some(Self::Int(0)) if approximate().is_sign_negative() => Self::Float(-0.0),
            Some(integer) => integer,
            None => Self::Float(approximate()),
        }
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Int(integer) if let Some(negated) = integer.checked_neg() => Self::Int(negated),
            Self::Float(float) => Self::Float(-float),
            _ => match self.to_string().as_str() {
                text if let Some(positive) = text.strip_prefix('-') => Self::written(positive),
                _ if self.to_f64() == 0.0 => self.clone(),
                text => Self::written(&format!("-{text}")),
            },
        }
    }

    pub fn magnitude(&self) -> Self {
        if self.to_f64().is_sign_negative() { self.negated() } else { self.clone() }
    }
}

/// Whether jq would print it just so, as it does nearly every number.
fn is_in_usual_spelling(text: &str) -> bool {
    let unsigned = text.trim_prefix('-').as_bytes();
    let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    match (whole, rest) {
        ([] | [b'0', _, ..], _) => false,
        (_, []) => true,
        (_, [b'.', fraction @ ..]) => {
            !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit) && !unsigned.starts_with(b"0.000000")
        }
        _ => false,
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(integer) => integer.fmt(out),
            Self::Written(text) => out.write_str(text),
            Self::Float(float) => match Decimal::parse(&format!("{:e}", float.clamp(f64::MIN, f64::MAX))) {
                Some(decimal) => decimal.write_as_float(out),
                None => out.write_str("null"),
            },
        }
    }
}
