//! Objects. The records of a list nearly always have the same keys, so they share them.

use std::rc::Rc;

use ecow::EcoString;
use foldhash::HashMap;
use indexmap::IndexSet;

use super::Value;

/// Among this many keys, a search beats a hash.
const FEW_KEYS: usize = 8;
const MOST_KEY_LISTS: usize = 1024;

type Keys = Rc<IndexSet<EcoString, foldhash::fast::RandomState>>;

#[derive(Clone, Debug, Default)]
pub struct Object {
    keys: Keys,
    values: Vec<Value>,
}

impl Object {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        if self.len() > FEW_KEYS { self.keys.get_index_of(key) } else { self.keys().position(|own| own == key) }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values.get(self.position(key)?)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let at = self.position(key)?;
        self.values.get_mut(at)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub fn keys(&self) -> impl Iterator<Item = &EcoString> {
        self.keys.iter()
    }

    pub fn sorted_keys(&self) -> Vec<&EcoString> {
        let mut keys: Vec<_> = self.keys().collect();
        keys.sort_unstable();
        keys
    }

    pub fn entry_at(&self, position: usize) -> (&EcoString, &Value) {
        (&self.keys[position], &self.values[position])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&EcoString, &Value)> {
        self.keys().zip(&self.values)
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        &mut self.values
    }

    /// A key that is missing is added, with null.
    pub fn place_of(&mut self, key: EcoString) -> &mut Value {
        let at = self.position(&key).unwrap_or_else(|| {
            Rc::make_mut(&mut self.keys).insert(key);
            self.values.push(Value::Null);
            self.len() - 1
        });
        &mut self.values[at]
    }

    pub fn insert(&mut self, key: EcoString, value: Value) {
        *self.place_of(key) = value;
    }

    /// `stays` has a verdict for each position.
    pub fn retain(&mut self, stays: &[bool]) {
        let mut verdicts = stays.iter();
        Rc::make_mut(&mut self.keys).retain(|_| verdicts.next() == Some(&true));
        let mut verdicts = stays.iter();
        self.values.retain(|_| verdicts.next() == Some(&true));
    }
}

/// In any order.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl Extend<(EcoString, Value)> for Object {
    fn extend<I: IntoIterator<Item = (EcoString, Value)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| self.insert(key, value));
    }
}

impl FromIterator<(EcoString, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (EcoString, Value)>>(entries: I) -> Self {
        let mut object = Self::default();
        object.extend(entries);
        object
    }
}

/// The lists of keys that one document has used.
#[derive(Default)]
pub struct KeyLists(HashMap<Vec<EcoString>, Keys>);

impl KeyLists {
    /// There is a value for each key. Of a repeated key, the last counts.
    pub fn object(&mut self, keys: &[EcoString], values: Vec<Value>) -> Object {
        if let Some(known) = self.0.get(keys) {
            return Object { keys: Rc::clone(known), values };
        }
        let object: Object = keys.iter().cloned().zip(values).collect();
        if object.len() == keys.len() && self.0.len() < MOST_KEY_LISTS {
            self.0.insert(keys.to_vec(), Rc::clone(&object.keys));
        }
        object
    }
}
