//! `cancel`: stops a background job.

use http_mcp_proto::results::Cancelled;

use super::Action;
use crate::error::Result;
use crate::reply::Output;
use crate::tool::arguments::arguments;
use crate::tool::definition::Context;

arguments! {
    pub struct Cancel {
        /// cancel: the job_id
        id: String,
    }
}

impl Action for Cancel {
    const NAMES: &[(&str, ())] = &[("cancel", ())];
    type Variant = ();
    type Arguments = Self;

    fn new((): (), arguments: Self) -> Result<Self> {
        Ok(arguments)
    }

    async fn perform(self, Context { call, jobs }: &Context) -> Result<Output> {
        Ok(Output::new(&Cancelled { cancelled: jobs.cancel(self.id.trim(), &call.policy().scope).await? }))
    }
}
