//! An *errand* is a whole job in one call: a request, or one for each item, each perhaps by way of a form, over a
//! WebSocket or repeated until something holds; and then a view of what came, or a file.

mod each;
mod judge;
mod log_in;
mod one;
mod plan;
mod report;
mod save;
mod submit;
mod until;

pub use plan::{Ending, Errand, ErrandRequest, Item, Presentation, Requests, Steps};
pub use submit::FormValues;
pub use until::Until;

use crate::call::Call;
use crate::error::Result;
use crate::offload;
use crate::reply::Output;

impl Errand {
    pub async fn run(self, call: &Call) -> Result<Output> {
        if !self.may_be_large() {
            return self.run_here(call).await;
        }
        let call = call.clone();
        offload::on_bulk_thread(Box::pin(async move { self.run_here(&call).await })).await
    }

    async fn run_here(self, call: &Call) -> Result<Output> {
        if matches!(self.requests, Requests::Each(_)) {
            Box::pin(self.judge_beforehand(call)).await?;
        }
        let Ending::Show(presentation) = &self.ending else { return Box::pin(save::run(&self, call)).await };
        let (collected, filters) = match &self.requests {
            Requests::One(request) => (self.collect_one(call, request).await?, self.filters.clone()),
            Requests::Each(items) => Box::pin(each::collect(&self, call, items)).await?,
        };
        report::show(call, collected, filters, presentation).await
    }
}
