//! `+`, `-`, `*`, `/` and `%`.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
use std::rc::Rc;

use super::{Error, Object, Result, Value};

const LONGEST_REPETITION: f64 = (1 << 29) as f64;

impl Add for Value {
    type Output = Result;

    fn add(mut self, other: Self) -> Result {
        match (&mut self, &other) {
            (Self::Null, _) => return Ok(other),
            (_, Self::Null) => {}
            (Self::Number(left), Self::Number(right)) => *left = left.plus(right),
            (Self::Text(left), Self::Text(right)) => left.push_str(right),
            (Self::Array(left), Self::Array(right)) => Rc::make_mut(left).extend_from_slice(right),
            (Self::Object(left), Self::Object(right)) => {
                Rc::make_mut(left).extend(right.iter().map(|(key, value)| (key.clone(), value.clone())));
            }
            _ => return Err(cannot(&self, '+', &other)),
        }
        Ok(self)
    }
}

impl Sub for Value {
    type Output = Result;

    fn sub(self, other: Self) -> Result {
        match (&self, &other) {
            (Self::Number(left), Self::Number(right)) => Ok(left.minus(right).into()),
            (Self::Array(left), Self::Array(right)) => {
                let mut unwanted: Vec<_> = right.iter().collect();
                unwanted.sort_unstable_by(|a, b| a.compare(b));
                let stays = |item: &&Self| item.is_nan() || unwanted.binary_search_by(|it| it.compare(item)).is_err();
                Ok(left.iter().filter(stays).cloned().collect())
            }
            _ => Err(cannot(&self, '-', &other)),
        }
    }
}

impl Mul for Value {
    type Output = Result;

    fn mul(self, other: Self) -> Result {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => Ok(left.times(&right).into()),
            (Self::Text(text), Self::Number(count)) | (Self::Number(count), Self::Text(text)) => match count.to_f64() {
                count if count < 0.0 || count.is_nan() => Ok(Self::Null),
                count if count * text.len() as f64 > LONGEST_REPETITION => Err(Error::str("that string is too long")),
                count => Ok(str::repeat(&text, count as usize).into()),
            },
            (Self::Object(mut left), Self::Object(right)) => {
                merge_deeply(Rc::make_mut(&mut left), &right);
                Ok(Self::Object(left))
            }
            (left, right) => Err(cannot(&left, '*', &right)),
        }
    }
}

fn merge_deeply(target: &mut Object, changes: &Object) {
    for (key, change) in changes.iter() {
        match (target.place_of(key.clone()), change) {
            (Value::Object(inner), Value::Object(change)) => merge_deeply(Rc::make_mut(inner), change),
            (value, _) => *value = change.clone(),
        }
    }
}

impl Div for Value {
    type Output = Result;

    fn div(self, other: Self) -> Result {
        match (&self, &other) {
            (Self::Number(left), Self::Number(right)) if let Some(quotient) = left.divided_by(right) => {
                Ok(quotient.into())
            }
            (Self::Text(text), Self::Text(separator)) if text.is_empty() || separator.is_empty() => {
                Ok(text.split_inclusive(|_| true).map(Self::from).collect())
            }
            (Self::Text(text), Self::Text(separator)) => Ok(text.split(separator.as_str()).map(Self::from).collect()),
            _ => Err(cannot(&self, '/', &other)),
        }
    }
}

impl Rem for Value {
    type Output = Result;

    fn rem(self, other: Self) -> Result {
        match (&self, &other) {
            (Self::Number(left), Self::Number(right)) if let Some(rest) = left.remainder(right) => Ok(rest.into()),
            _ => Err(cannot(&self, '%', &other)),
        }
    }
}

impl Neg for Value {
    type Output = Result;

    fn neg(self) -> Result {
        Ok(self.number()?.negated().into())
    }
}

fn cannot(left: &Value, operator: char, right: &Value) -> Error {
    Error::str(format!("cannot calculate {} {operator} {}", left.quoted(), right.quoted()))
}
