//! Reading, changing and deleting by key, index or slice. A slice in a path is `{start, end}`.

use std::ops::Range;
use std::rc::Rc;

use super::{Error, Object, Result, Value};

/// Assigning beyond an array's end fills the gap with nulls.
const LAST_INDEX: usize = 1 << 25;

impl Value {
    pub fn get(&self, key: &Self) -> Result {
        match (self, key) {
            (Self::Object(object), Self::Text(key)) => Ok(object.get(key).cloned().into()),
            (Self::Array(items), Self::Number(_)) => {
                Ok(position(key, items.len()).and_then(|at| items.get(at)).cloned().into())
            }
            (Self::Null, Self::Text(_) | Self::Number(_) | Self::Object(_)) => Ok(Self::Null),
            (Self::Array(_) | Self::Text(_), Self::Object(slice)) => {
                let (start, end) = ends(slice)?;
                self.slice(start, end)
            }
            (Self::Array(items), Self::Array(run)) if run.is_empty() || items.is_empty() => Ok(Vec::new().into()),
            (Self::Array(items), Self::Array(run)) => {
                let starts = items.windows(run.len()).enumerate().filter(|(_, window)| *window == &run[..]);
                Ok(starts.map(|(at, _)| at.into()).collect())
            }
            _ => Err(self.cannot_index(key)),
        }
    }

    pub fn get_path(&self, path: &[Self]) -> Result {
        path.iter().try_fold(self.clone(), |value, key| value.get(key))
    }

    pub fn slice(&self, start: &Self, end: &Self) -> Result {
        match self {
            Self::Null => Ok(Self::Null),
            Self::Array(items) => Ok(items[span(start, end, items.len())?].to_vec().into()),
            Self::Text(text) => {
                let span = span(start, end, text.chars().count())?;
                let byte = |chars| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
                Ok(text[byte(span.start)..byte(span.end)].into())
            }
            _ => Err(self.is_not("an array or a string, to slice it")),
        }
    }

    /// Returns what was there.
    pub fn replace_at(&mut self, path: &[Self], mut value: Self) -> Result {
        self.change_at(path, &mut |place| {
            std::mem::swap(place, &mut value);
            Ok(())
        })?;
        Ok(value)
    }

    /// Lets `change` at the value that `path` names, which is made if it is missing.
    fn change_at(&mut self, path: &[Self], change: &mut impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let Some((key, rest)) = path.split_first() else { return change(self) };
        match (&*self, key) {
            (Self::Null, Self::Text(_)) => *self = Object::default().into(),
            (Self::Null, Self::Number(_)) => *self = Vec::new().into(),
            _ => {}
        }
        match (&mut *self, key) {
            (Self::Object(object), Self::Text(key)) => {
                Rc::make_mut(object).place_of(key.clone()).change_at(rest, change)
            }
            (Self::Array(items), Self::Number(_)) => {
                let at = position(key, items.len()).filter(|at| *at <= LAST_INDEX.max(items.len()));
                let at = at.ok_or_else(|| key.is_not("an index of this array"))?;
                let items = Rc::make_mut(items);
                items.resize(items.len().max(at + 1), Self::Null);
                items[at].change_at(rest, change)
            }
            (Self::Array(_) | Self::Null, Self::Object(slice)) => {
                let (start, end) = ends(slice)?;
                let mut part = self.slice(start, end)?;
                part.change_at(rest, change)?;
                let mut items = self.items().unwrap_or_default().to_vec();
                items.splice(span(start, end, items.len())?, part.items()?.iter().cloned());
                *self = items.into();
                Ok(())
            }
            _ => Err(self.cannot_index(key)),
        }
    }

    /// Every path names a place in the value as it was before any deletion.
    pub fn delete_paths(&mut self, mut paths: Vec<&[Self]>) -> Result<()> {
        if paths.iter().any(|path| path.is_empty()) {
            *self = Self::Null;
            return Ok(());
        }
        paths.sort_by(|left, right| left[0].compare(&right[0]));
        let mut doomed = Vec::new();
        for group in paths.chunk_by(|left, right| left[0] == right[0]) {
            let key = &group[0][0];
            if group.iter().any(|path| path.len() == 1) {
                doomed.push(key);
            } else if !matches!(self.get(key)?, Self::Null) {
                let rests = || group.iter().map(|path| &path[1..]).collect();
                self.change_at(&group[0][..1], &mut |child| child.delete_paths(rests()))?;
            }
        }
        if doomed.is_empty() { Ok(()) } else { self.delete_keys(&doomed) }
    }

    fn delete_keys(&mut self, keys: &[&Self]) -> Result<()> {
        let mut stays = match self {
            Self::Null => return Ok(()),
            Self::Array(items) => vec![true; items.len()],
            Self::Object(object) => vec![true; object.len()],
            _ => return Err(self.is_not("an array or an object, to delete from it")),
        };
        for key in keys {
            let places = match (&*self, key) {
                (Self::Object(object), Self::Text(key)) => object.position(key).map_or(0..0, |at| at..at + 1),
                (Self::Array(_), Self::Number(_)) => position(key, stays.len()).map_or(0..0, |at| at..at + 1),
                (Self::Array(_), Self::Object(slice)) => ends(slice).and_then(|it| span(it.0, it.1, stays.len()))?,
                _ => return Err(self.cannot_index(key)),
            };
            stays.get_mut(places).unwrap_or_default().fill(false);
        }
        match self {
            Self::Array(items) => {
                let mut verdicts = stays.into_iter();
                Rc::make_mut(items).retain(|_| verdicts.next() == Some(true));
            }
            Self::Object(object) => Rc::make_mut(object).retain(&stays),
            _ => {}
        }
        Ok(())
    }

    fn cannot_index(&self, key: &Self) -> Error {
        Error::str(format!("cannot index {} with {}", self.quoted(), key.quoted()))
    }
}

/// A negative index counts from the end. `None` for one before the start, or NaN.
fn position(index: &Value, length: usize) -> Option<usize> {
    let index = index.float().ok().filter(|index| !index.is_nan())? as i64;
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}

fn ends(slice: &Object) -> Result<(&Value, &Value)> {
    slice.get("start").zip(slice.get("end")).ok_or_else(|| Error::str("a slice needs `start` and `end`"))
}

/// Fractions widen a slice.
fn span(start: &Value, end: &Value, length: usize) -> Result<Range<usize>> {
    let length = length as f64;
    let place = |bound: &Value, default: f64| match bound {
        Value::Null => Ok(default),
        _ if bound.is_nan() => Ok(default),
        _ => bound.float().map(|at| if at < 0.0 { at + length } else { at }.clamp(0.0, length)),
    };
    let start = place(start, 0.0)?.floor();
    Ok(start as usize..place(end, length)?.ceil().max(start) as usize)
}
