//! jq's values: JSON, with keys in the order that they came.

mod decimal;
mod number;
mod object;
mod operators;
mod paths;
mod read;
mod write;

use std::cmp::Ordering;
use std::rc::Rc;

use ecow::EcoString;

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{ValT, ValX};
pub use number::Number;
pub use object::Object;
pub use read::read_json;
pub type Error = jaq_core::Error<Value>;
pub type Result<T = Value> = std::result::Result<T, Error>;

const LONGEST_QUOTE: usize = 40;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(EcoString),
    Array(Rc<Vec<Value>>),
    Object(Rc<Object>),
}

impl Value {
    pub fn object<const N: usize>(entries: [(&str, Self); N]) -> Self {
        entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Object>().into()
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Text(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// A string as it is, and anything else as JSON.
    pub fn to_text(&self) -> EcoString {
        if let Self::Text(text) = self { text.clone() } else { self.to_string().into() }
    }

    /// Its type and its start, for a message.
    pub fn quoted(&self) -> String {
        let json = self.to_string();
        match self {
            Self::Null => json,
            _ if json.len() <= LONGEST_QUOTE => format!("{} {json}", self.type_name()),
            _ => format!("{} {}…", self.type_name(), &json[..json.floor_char_boundary(LONGEST_QUOTE)]),
        }
    }

    pub fn is_not(&self, wanted: &str) -> Error {
        Error::str(format!("cannot use {} as {wanted}", self.quoted()))
    }

    pub fn text(&self) -> Result<&str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.is_not("a string")) }
    }

    pub fn number(&self) -> Result<&Number> {
        if let Self::Number(number) = self { Ok(number) } else { Err(self.is_not("a number")) }
    }

    pub fn float(&self) -> Result<f64> {
        self.number().map(Number::to_f64)
    }

    pub fn items(&self) -> Result<&[Self]> {
        if let Self::Array(items) = self { Ok(items) } else { Err(self.is_not("an array")) }
    }

    /// jq's order of all values. Here NaN equals itself, so that sorting is sound.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => left.compare(right),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Array(left), Self::Array(right)) => {
                first_difference(left.iter().zip(right.iter())).then(left.len().cmp(&right.len()))
            }
            (Self::Object(left), Self::Object(right)) => {
                let keys = left.sorted_keys();
                let by_values = || first_difference(keys.iter().filter_map(|key| left.get(key).zip(right.get(key))));
                keys.cmp(&right.sorted_keys()).then_with(by_values)
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(false) => 1,
            Self::Bool(true) => 2,
            Self::Number(_) => 3,
            Self::Text(_) => 4,
            Self::Array(_) => 5,
            Self::Object(_) => 6,
        }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Number(Number::Float(number)) if number.is_nan())
    }

    fn not_iterable<T: 'static>(&self) -> BoxIter<'static, Result<T>> {
        box_once(Err(self.is_not("an array or an object, to iterate over it")))
    }
}

fn first_difference<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Ordering {
    pairs.map(|(left, right)| left.compare(right)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Array(left), Self::Array(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => left == right,
            _ => self.compare(other).is_eq() && !self.is_nan(),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(if self.is_nan() && other.is_nan() { Ordering::Less } else { self.compare(other) })
    }
}

macro_rules! convert_from {
    ($($from:ty => $convert:expr,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

convert_from! {
    bool => Self::Bool,
    Number => Self::Number,
    i64 => |number| Self::Number(Number::Int(number)),
    isize => |number| Self::from(number as i64),
    usize => |number| Self::from(number as i64),
    f64 => |number| Self::Number(Number::Float(number)),
    EcoString => Self::Text,
    &str => |text| Self::Text(EcoString::from(text)),
    String => |text| Self::Text(EcoString::from(text)),
    Vec<Value> => |items| Self::Array(Rc::new(items)),
    Object => |object| Self::Object(Rc::new(object)),
    Range<Value> => |range: Range<Value>| Self::object([("start", range.start.into()), ("end", range.end.into())]),
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl ValT for Value {
    fn from_num(text: &str) -> Result {
        Number::parse(text).map(Self::Number).ok_or_else(|| Self::from(text).is_not("a number"))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> Result {
        let checked = entries.into_iter().map(|entry| match entry {
            (Self::Text(key), value) => Ok((key, value)),
            (key, _) => Err(key.is_not("an object's key, which is a string")),
        });
        checked.collect::<Result<Object>>().map(Self::from)
    }

    fn key_values(self) -> BoxIter<'static, Result<(Self, Self)>> {
        match self {
            Self::Array(items) => Box::new((0..items.len()).map(move |at| Ok((at.into(), items[at].clone())))),
            Self::Object(object) => Box::new((0..object.len()).map(move |at| {
                let (key, value) = object.entry_at(at);
                Ok((key.clone().into(), value.clone()))
            })),
            other => other.not_iterable(),
        }
    }

    fn values(self) -> BoxIter<'static, Result> {
        match self {
            Self::Array(items) => Box::new((0..items.len()).map(move |at| Ok(items[at].clone()))),
            Self::Object(object) => Box::new((0..object.len()).map(move |at| Ok(object.entry_at(at).1.clone()))),
            other => other.not_iterable(),
        }
    }

    fn index(self, key: &Self) -> Result {
        self.get(key)
    }

    fn range(self, range: Range<&Self>) -> Result {
        self.slice(range.start.unwrap_or(&Self::Null), range.end.unwrap_or(&Self::Null))
    }

    fn map_values<'a, I>(self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        not_rewritten()
    }

    fn map_index<'a, I>(self, _: &Self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        not_rewritten()
    }

    fn map_range<'a, I>(self, _: Range<&Self>, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        not_rewritten()
    }

    fn as_bool(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    fn into_string(self) -> Self {
        self.to_text().into()
    }
}

/// jaq's own way to assign is never taken: `rewrite` sends every assignment through paths, as jq does.
fn not_rewritten<'a>() -> ValX<'a, Value> {
    Err(Error::str("this assignment is not supported").into())
}
