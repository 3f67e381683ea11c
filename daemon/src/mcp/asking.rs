//! Asking the person at a host for an approval, by elicitation.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, InputRequiredResult, ServerRequest};
use rmcp::service::RequestContext;

use crate::call::{Approvals, can_be_asked, decision_in, elicitation};
use crate::{json, mcp_era};

const KEY: &str = "approval";
const PATIENCE: Duration = Duration::from_secs(600);

pub enum Asked {
    /// The call is to be made again, and will find the decision.
    Decided,
    Dismissed,
    /// From MCP 2026-07-28 the question is the call's result, and the host repeats the call with the answer.
    ByResult(InputRequiredResult),
}

pub fn is_possible(context: &RequestContext<RoleServer>) -> bool {
    context.client_capabilities().is_some_and(|it| it.elicitation.is_some() && can_be_asked(&json::value(&it)))
}

/// Notes the answer that a repeated call brings. Gives the approval whose question was dismissed, if one was.
pub fn take_answer(request: &CallToolRequestParams, approvals: &Approvals) -> Option<String> {
    let id = approvals.id_asked_under(request.request_state.as_deref()?)?;
    match request.input_responses.as_ref().and_then(|responses| decision_in(responses.get(KEY)?)) {
        Some(approves) => {
            approvals.decide(&id, approves);
            None
        }
        None => Some(id),
    }
}

pub async fn ask(context: &RequestContext<RoleServer>, approvals: &Approvals, id: &str) -> Asked {
    let Some((question, ticket)) = approvals.question(id) else { return Asked::Dismissed };
    let request = elicitation(&question);
    if context.protocol_version().is_some_and(|version| mcp_era::is_modern(version.as_str())) {
        let Ok(request) = serde_json::from_value(request) else { return Asked::Dismissed };
        return Asked::ByResult(InputRequiredResult::new(Some([(KEY.to_owned(), request)].into()), Some(ticket)));
    }
    let Ok(request) = serde_json::from_value::<ServerRequest>(request) else { return Asked::Dismissed };
    let answer = tokio::time::timeout(PATIENCE, context.peer.send_request(request)).await;
    let Some(approves) = answer.ok().and_then(Result::ok).and_then(|result| decision_in(&json::value(&result))) else {
        return Asked::Dismissed;
    };
    approvals.decide(id, approves);
    Asked::Decided
}
