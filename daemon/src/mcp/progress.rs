//! Progress notifications for a call that lasts.

use std::convert::Infallible;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;

use crate::fetch::{Progress, Snapshot};

const QUIET_AT_FIRST: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(250);

/// Reports until it is dropped, if the caller gave a token.
pub async fn report(context: &RequestContext<RoleServer>, progress: &Progress) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    tokio::time::sleep(QUIET_AT_FIRST).await;
    let mut reports = 0;
    loop {
        // The value must rise even while no byte moves.
        reports += 1;
        let Snapshot { message, bytes, total, moved, .. } = progress.snapshot();
        let value = moved + reports;
        let mut notice = ProgressNotificationParam::new(token.clone(), value as f64);
        notice.total = total.map(|total| value.saturating_add(total.saturating_sub(bytes)) as f64);
        notice.message =
            Some(if bytes > 0 { format!("{message}: {bytes} bytes") } else { message }).filter(|it| !it.is_empty());
        let _ = Box::pin(context.peer.notify_progress(notice)).await;
        tokio::time::sleep(INTERVAL).await;
    }
}
