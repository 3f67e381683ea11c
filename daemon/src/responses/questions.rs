//! What the daemon itself asks of a document, to decide its next request.

use super::Responses;
use super::filtering::check_is_not_cut;
use crate::budget::Allowance;
use crate::document::Document;
use crate::error::Result;
use crate::filter::{Filling, Filters, Submission};

impl Responses {
    /// A program's outputs, one a line.
    pub async fn run_jq(&self, document: &Document, program: &Filters, allowance: &Allowance) -> Result<String> {
        check_is_not_cut(document)?;
        let (outputs, _) = self.workers.filter(document, program, allowance).await?;
        allowance.give_back(outputs.len());
        Ok(outputs)
    }

    /// Whether the condition has outputs, and none is false or null.
    pub async fn holds(&self, document: &Document, condition: &Filters, allowance: &Allowance) -> Result<bool> {
        let outputs = self.run_jq(document, condition, allowance).await?;
        Ok(!outputs.is_empty() && outputs.lines().all(|output| !matches!(output, "false" | "null")))
    }

    /// Fails if a program or a selector is wrong.
    pub async fn check(&self, filters: &Filters, allowance: &Allowance) -> Result<()> {
        if filters.need_worker() { self.workers.check(filters, allowance).await } else { Ok(()) }
    }

    /// The index, as JSON.
    pub async fn index_api(&self, document: &Document, is_graphql: bool, allowance: &Allowance) -> Result<String> {
        self.workers.index_api(document, is_graphql, allowance).await
    }

    pub async fn fill_form(&self, page: &Document, filling: &Filling, allowance: &Allowance) -> Result<Submission> {
        self.workers.fill_form(page, filling, allowance).await
    }
}
