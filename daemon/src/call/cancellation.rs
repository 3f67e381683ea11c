//! Telling an MCP server that nobody waits for a call any more. From MCP 2026-07-28 a closed stream says so by
//! itself; before that, a server goes on working until it is told.

use std::sync::Arc;

use http_mcp_proto::results::Done;
use serde_json::{Value, json};

use super::{AsStream, Call, CallSource, Content, RequestSpec, Services, execute};
use crate::reply::Output;

/// `spec` is the call's own request. The notice is sent even if the daemon is stopping.
pub fn cancellation_notice(services: &Arc<Services>, source: CallSource, mut spec: RequestSpec, id: &Value) {
    for about_the_call in ["mcp-method", "mcp-name"] {
        spec.headers.remove(about_the_call);
    }
    let params = json!({ "requestId": id, "reason": "the client left" });
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
    spec.mcp_message = Some("notifications/cancelled".into());
    spec.content = Content::bytes(notice.to_string());
    let send = |call: Call| async move {
        execute(&call, spec, AsStream::default()).await?;
        Ok(Output::new(&Done {}))
    };
    let own = Arc::clone(services);
    services.detach(async move {
        if let Some(kind) = own.run(source, send).await.error_kind() {
            tracing::warn!("could not cancel a call upstream: {kind:?}");
        }
    });
}
