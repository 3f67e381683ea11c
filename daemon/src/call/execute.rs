//! The one way down for a request, whoever makes it and wherever its response goes.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::delivery::{Delivery, Exchange};
use super::prepare::{Prepared, prepare};
use super::{Call, RequestSpec, Target, content};
use crate::actors::Sessions;
use crate::error::Result;
use crate::fetch::{Fetch, Purpose, Request, TimeoutKind};
use crate::history::Label;
use crate::offload;
use crate::profile::{Profile, ProfileAuthorizer};

/// Sends the request under the call's rules, and has `delivery` take the response.
pub async fn execute<D: Delivery>(call: &Call, spec: RequestSpec, delivery: D) -> Result<D::Delivered> {
    if !spec.content.may_be_large() {
        return send(call, spec, delivery).await;
    }
    offload::on_bulk_thread(send_owned(call.clone(), spec, delivery)).await
}

fn send_owned<D: Delivery>(call: Call, spec: RequestSpec, delivery: D) -> BoxFuture<'static, Result<D::Delivered>> {
    Box::pin(async move { send(&call, spec, delivery).await })
}

async fn send<D: Delivery>(call: &Call, spec: RequestSpec, delivery: D) -> Result<D::Delivered> {
    let is_whole_job = !spec.is_one_of_many;
    let is_callers = spec.purpose == Purpose::Callers;
    let (mut request, profile) = build(call, spec).await?;
    if let Some(session) = &request.session {
        create_session_if_allowed(call, session).await?;
    }
    if request.payload.has_file() {
        request.timeout.kind = TimeoutKind::Stall;
    }
    delivery.adjust(&mut request);
    if !request.messages.is_empty() {
        call.ticket().note_request(&request);
    }

    let mut fetch = Fetch::new(call.sender().clone(), request);
    if let Some(profile) = profile {
        let profiles = Arc::clone(call.profiles());
        fetch.authorize_with(ProfileAuthorizer::new(profiles, profile, call.sender().clone(), call.clone()));
    }
    if let Some(journal) = call.journal()
        && is_callers
    {
        fetch.record_in(journal, is_whole_job);
    }
    let mut exchange = Exchange::new(call, fetch);
    delivery.deliver(&mut exchange).await.map_err(|error| exchange.add_retry_advice(error))
}

/// The request with its body opened, and the profile whose credentials it is to get.
pub async fn build(call: &Call, mut spec: RequestSpec) -> Result<(Request, Option<Arc<Profile>>)> {
    let is_callers = spec.purpose == Purpose::Callers;
    let method = spec.method.clone();
    let mcp_message = spec.mcp_message.take();
    let named = if let Target::InProfile { profile, .. } = &spec.target { Some(profile.clone()) } else { None };
    let Prepared { mut request, content, profile } = prepare(call, spec).await.inspect_err(|_| {
        if let Some(profile) = named.filter(|name| is_callers && !crate::config::is_url_in_place_of_name(name)) {
            call.ticket().set_label(Label::of_unsent(method.as_str()));
            call.ticket().note_unsent(&method, &profile);
        }
    })?;
    if is_callers {
        call.ticket().note_request(&request);
        if let Some(message) = mcp_message {
            call.ticket().note_mcp_message(message);
        }
    }
    let content = if request.must_show_its_fields(call.sender().gate()) { content.in_memory() } else { content };
    request.payload = content::open(call, content, &mut request.headers).await?;
    Ok((request, profile))
}

/// A person names a session to use it, whether or not it exists yet. An id must exist.
async fn create_session_if_allowed(call: &Call, session: &str) -> Result<()> {
    if call.policy().creates_sessions && !Sessions::is_id(session) {
        let sender = call.sender();
        sender.sessions().create(sender.scope(), Some(session.to_owned()), sender.settings().session_ttl).await?;
    }
    Ok(())
}
