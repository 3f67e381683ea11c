//! What every call may use.

use std::sync::Arc;

use http_mcp_proto::Home;

use crate::api_cache::ApiCache;
use crate::profile::Profiles;
use crate::reply::{Output, Reply};
use crate::responses::Responses;

pub(super) struct Shared {
    pub home: Home,
    pub profiles: Arc<Profiles>,
    pub responses: Arc<Responses>,
    pub api_cache: ApiCache,
}

impl Shared {
    pub async fn redact(&self, output: Output) -> Reply {
        output.redact(self.profiles.redactor().await).await
    }
}
