//! Builtins over regular expressions.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use fancy_regex::{Regex, RegexBuilder};
use hashlink::LruCache;
use jaq_core::box_iter::box_once;
use jaq_core::{Bind, Native, ValX};

use super::{Builtin, Call, regex_syntax};
use crate::filter::worker::jq::value::{Error, Object, Result, Value};

const MOST_COMPILED: usize = 32;

pub fn all() -> Vec<Builtin> {
    let sub = Native::new(|call| match substitute(call) {
        Ok(results) => Box::new(results.into_iter().map(Ok)),
        Err(error) => box_once(Err(error)),
    });
    vec![
        builtin!("_test", |input, pattern, flags| {
            Search::new(&input, &pattern, &flags)?.regex.is_match(input.text()?).map_err(Error::str)
        }),
        builtin!("_matches", |input, pattern, flags| Search::new(&input, &pattern, &flags)?.describe_all()),
        builtin!("_captures", |input, pattern, flags| Search::new(&input, &pattern, &flags)?.map(Search::named)),
        builtin!("_scan", |input, pattern, flags| Search::new(&input, &pattern, &flags)?.map(Search::scanned)),
        builtin!("_split", |input, pattern, flags| Search::new(&input, &pattern, &flags)?.split()),
        ("sub", [Bind::Var(()), Bind::Fun(()), Bind::Var(())].into(), sub),
    ]
}

struct Search<'t> {
    text: &'t str,
    regex: Rc<Regex>,
    is_global: bool,
}

/// In bytes.
struct Found {
    whole: Range<usize>,
    groups: Vec<Option<Range<usize>>>,
}

impl<'t> Search<'t> {
    fn new(input: &'t Value, pattern: &Value, flags: &Value) -> Result<Self> {
        let text = input.text()?;
        let flags = if *flags == Value::Null { "" } else { flags.text()? };
        let regex = compile(pattern.text()?, flags, text.ends_with('\n'))?;
        Ok(Self { text, regex, is_global: flags.contains('g') })
    }

    fn find_all(&self) -> Result<Vec<Found>> {
        let mut all = Vec::new();
        let mut from = 0;
        while let Some(found) = self.find_from(from)? {
            let whole = found.whole.clone();
            all.push(found);
            if !self.is_global || (whole.is_empty() && whole.end == self.text.len()) {
                break;
            }
            from = if whole.is_empty() { self.text.ceil_char_boundary(whole.end + 1) } else { whole.end };
        }
        Ok(all)
    }

    fn find_from(&self, from: usize) -> Result<Option<Found>> {
        if self.regex.captures_len() == 1 {
            let found = self.regex.find_from_pos(self.text, from).map_err(Error::str)?;
            return Ok(found.map(|found| Found { whole: found.range(), groups: Vec::new() }));
        }
        let Some(captures) = self.regex.captures_from_pos(self.text, from).map_err(Error::str)? else {
            return Ok(None);
        };
        let mut ranges = captures.iter().map(|group| group.map(|group| group.range()));
        Ok(ranges.next().flatten().map(|whole| Found { whole, groups: ranges.collect() }))
    }

    fn map(&self, describe: fn(&Self, &Found) -> Value) -> Result {
        Ok(self.find_all()?.iter().map(|found| describe(self, found)).collect())
    }

    fn string(&self, range: &Option<Range<usize>>) -> Value {
        range.clone().map(|range| &self.text[range]).into()
    }

    fn named(&self, found: &Found) -> Value {
        let groups = self.regex.capture_names().skip(1).zip(&found.groups);
        groups.filter_map(|(name, range)| Some((name?.into(), self.string(range)))).collect::<Object>().into()
    }

    fn scanned(&self, found: &Found) -> Value {
        match &found.groups[..] {
            [] => self.text[found.whole.clone()].into(),
            groups => groups.iter().map(|range| self.string(range)).collect(),
        }
    }

    fn split(&self) -> Result {
        let all = self.find_all()?;
        let starts = [0].into_iter().chain(all.iter().map(|found| found.whole.end));
        let ends = all.iter().map(|found| found.whole.start).chain([self.text.len()]);
        Ok(starts.zip(ends).map(|(start, end)| self.text.get(start..end).unwrap_or_default().into()).collect())
    }

    fn describe_all(&self) -> Result {
        let mut counter = CharCounter { text: self.text, bytes: 0, chars: 0 };
        let describe = |found: Found| {
            let names = self.regex.capture_names().skip(1);
            let groups = names.zip(found.groups).map(|(name, range)| {
                let is_empty = range.as_ref().is_none_or(Range::is_empty);
                let [offset, length, string] = self.describe(range, &mut counter);
                let name = ("name", name.into());
                // jq's order of keys differs for a group that holds nothing.
                Value::object(if is_empty { [offset, string, length, name] } else { [offset, length, string, name] })
            });
            let groups = groups.collect();
            let [offset, length, string] = self.describe(Some(found.whole), &mut counter);
            Value::object([offset, length, string, ("captures", groups)])
        };
        Ok(self.find_all()?.into_iter().map(describe).collect())
    }

    fn describe(&self, range: Option<Range<usize>>, counter: &mut CharCounter<'_>) -> [(&'static str, Value); 3] {
        let offset = range.as_ref().map_or(-1, |range| counter.before(range.start) as i64);
        let length = range.clone().map_or(0, |range| self.text[range].chars().count());
        [("offset", offset.into()), ("length", length.into()), ("string", self.string(&range))]
    }
}

/// Turns byte offsets into character offsets, counting only from the last one.
struct CharCounter<'t> {
    text: &'t str,
    bytes: usize,
    chars: usize,
}

impl CharCounter<'_> {
    fn before(&mut self, byte: usize) -> usize {
        match self.text.get(self.bytes..byte) {
            Some(passed) => self.chars += passed.chars().count(),
            None => self.chars -= self.text[byte..self.bytes].chars().count(),
        }
        self.bytes = byte;
        self.chars
    }
}

/// One result for each output of the replacement, which is given the named groups.
fn substitute((mut context, input): Call<'_>) -> ValX<'_, Vec<Value>, Value> {
    let flags = context.pop_var();
    let (replacement, replacement_context) = context.pop_fun();
    let search = Search::new(&input, &context.pop_var(), &flags)?;
    let mut results: Vec<String> = Vec::new();
    let mut done = 0;
    for found in search.find_all()? {
        for (index, piece) in replacement.run((replacement_context.clone(), search.named(&found))).enumerate() {
            let piece = (Value::from("") + piece?)?;
            results.resize(results.len().max(index + 1), String::new());
            results[index].extend([search.text.get(done..found.whole.start).unwrap_or_default(), piece.text()?]);
        }
        done = found.whole.end;
    }
    if results.is_empty() {
        return Ok(vec![input.clone()]);
    }
    Ok(results.into_iter().map(|result| (result + &search.text[done..]).into()).collect())
}

fn compile(pattern: &str, flags: &str, text_ends_line: bool) -> Result<Rc<Regex>> {
    type Key = (ecow::EcoString, ecow::EcoString, bool);
    thread_local! {
        static COMPILED: RefCell<LruCache<Key, Rc<Regex>>> = RefCell::new(LruCache::new(MOST_COMPILED));
    }
    let key = (pattern.into(), flags.into(), text_ends_line);
    if let Some(regex) = COMPILED.with_borrow_mut(|compiled| compiled.get(&key).cloned()) {
        return Ok(regex);
    }
    let mut builder = RegexBuilder::new(&regex_syntax::translate(pattern, text_ends_line));
    // The worker's own limit on time stops a runaway.
    builder.backtrack_limit(usize::MAX);
    for flag in flags.chars() {
        match flag {
            'i' => builder.case_insensitive(true),
            'x' => builder.ignore_whitespace(true),
            'p' | 'm' => builder.dot_matches_new_line(true),
            'n' => builder.find_not_empty(true),
            'g' | 's' => continue,
            _ => return Err(Error::str(format!("the flag `{flag}` is not one of g, i, x, n, s and p"))),
        };
    }
    let regex =
        builder.build().map_err(|error| Error::str(format!("`{pattern}` is no regular expression: {error}")))?;
    let regex = Rc::new(regex);
    COMPILED.with_borrow_mut(|compiled| compiled.insert(key, Rc::clone(&regex)));
    Ok(regex)
}
