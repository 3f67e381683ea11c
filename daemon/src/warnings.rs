//! A result's `warning`: why its body could mislead, and what to try next.

use serde::{Deserialize, Serialize, Serializer};

const MOST: usize = 8;

/// Sentences, each said once.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Warnings(Vec<String>);

impl Warnings {
    pub fn add(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if self.0.len() < MOST && !self.0.contains(&warning) {
            self.0.push(warning);
        }
    }

    pub fn add_all(&mut self, warnings: impl IntoIterator<Item = String>) {
        warnings.into_iter().for_each(|warning| self.add(warning));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As a result shows them.
    pub fn as_one_text<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.join(". "))
    }
}

impl IntoIterator for Warnings {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
