//! Progress notifications for a call that lasts.

use std::time::Duration;

use http_mcp_proto::results::ProgressReport;
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;

use crate::fetch::Progress;

const QUIET_AT_FIRST: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(250);

/// Reports until it is dropped, if the caller gave a token.
pub async fn report(context: &RequestContext<RoleServer>, progress: &Progress) -> ! {
    let Some(token) = context.meta.get_progress_token() else { std::future::pending::<!>().await };
    tokio::time::sleep(QUIET_AT_FIRST).await;
    let mut reports = 0;
    loop {
        // The value must rise even while no byte moves.
        reports += 1;
        let ProgressReport { message, bytes, total } = progress.report();
        let value = progress.bytes_moved() + reports;
        let mut notice = ProgressNotificationParam::new(token.clone(), value as f64);
        notice.total = total.map(|total| value.saturating_add(total.saturating_sub(bytes)) as f64);
        let message = if bytes > 0 { format!("{message}: {bytes} bytes") } else { message };
        notice.message = (!message.is_empty()).then_some(message);
        let _ = Box::pin(context.peer.notify_progress(notice)).await;
        tokio::time::sleep(INTERVAL).await;
    }
}
