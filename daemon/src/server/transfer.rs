//! A person's `get`, `post` or `download`.

use std::pin::pin;
use std::time::Duration;

use http_mcp_proto::results::{TransferEvent, TransferOrder};

use super::command_line::CommandLine;
use crate::call::{self, AsStream, Call, RequestSpec};
use crate::error::{Result, invalid};
use crate::reply::Output;
use crate::tool::Transfer;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(PartialEq)]
enum ErrorBody {
    Sent,
    /// Under `--fail` the command line leaves at the head, which is no cancellation.
    Unread,
}

pub async fn run(call: Call, order: &str, client: &mut CommandLine) -> Result<Output> {
    call.identify_by(&order);
    let order: TransferOrder = serde_json::from_str(order).map_err(invalid)?;
    let error_body =
        if order.options.iter().any(|(name, _)| name == "fail") { ErrorBody::Unread } else { ErrorBody::Sent };
    match Transfer::parse(order)? {
        Transfer::Stream(spec) => stream(&call, *spec, error_body, client).await,
        Transfer::Errand(errand) => with_progress(&call, client, errand.run(&call)).await,
    }
}

async fn stream(call: &Call, spec: RequestSpec, error_body: ErrorBody, client: &mut CommandLine) -> Result<Output> {
    let mut response = with_progress(call, client, call::execute(call, spec, AsStream::default())).await?;
    client.send_event(call.redact(response.head.into_event()).await).await?;
    if error_body == ErrorBody::Unread && response.status.as_u16() >= 400 {
        return Ok(response.body.report());
    }
    while let Some(chunk) = response.body.chunk().await? {
        client.send_chunk(chunk).await?;
    }
    Ok(response.body.report())
}

/// Runs `work`, and tells the command line how it is going.
async fn with_progress<T>(call: &Call, client: &mut CommandLine, work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = pin!(work);
    loop {
        if let Ok(outcome) = tokio::time::timeout(PROGRESS_INTERVAL, &mut work).await {
            return outcome;
        }
        // `work` may hold a lock that redaction needs, so it goes on meanwhile.
        let report =
            send(call, client, TransferEvent { head: None, progress: Some(call.sender().progress().report()) });
        tokio::select! {
            outcome = &mut work => return outcome,
            sent = report => sent?,
        }
    }
}

async fn send(call: &Call, client: &mut CommandLine, event: TransferEvent) -> Result<()> {
    client.send_event(call.redact(Output::new(&event)).await).await
}
