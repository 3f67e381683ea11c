//! An API's own document, boiled down to what an agent needs in order to find an operation and call it.
//! Nothing here reads a file or reaches a host.

mod builder;
mod describe;
mod graphql;
mod hint;
mod lens;
mod listing;
mod model;
mod openapi;
mod paths;
mod rank;
mod resolve;
#[cfg(test)]
mod tests;
mod text;

use serde::{Deserialize, Serialize};

pub use self::graphql::INTROSPECTION_QUERY;
pub use self::hint::Attempt;
pub use self::lens::Lens;
use self::model::{Operation, Tables};

#[derive(Debug, Serialize, Deserialize)]
pub struct Api {
    title: String,
    is_graphql: bool,
    /// With their variables' defaults filled in. One may be relative to the document.
    servers: Vec<String>,
    operations: Vec<Operation>,
    tables: Tables,
    /// Has an entry for each operation, in the same order.
    index: rank::Index,
}

impl Api {
    /// Roughly how many bytes of memory it takes.
    pub fn size(&self) -> usize {
        let operations: usize = self.operations.iter().map(Operation::size).sum();
        operations + self.tables.size() + self.index.size()
    }
}
