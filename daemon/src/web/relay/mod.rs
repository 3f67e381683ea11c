//! `/relay/NAME`: a profile's server, on the page's own origin, with each chunk passed on as it arrives.

mod body;
mod cancel_upstream;
mod envelope;
mod headers;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::response::Response;
use body::RelayedBody;
use bytes::Bytes;
use cancel_upstream::CancelUpstream;
use envelope::Envelope;
use http::request::Parts;
use http::{Method, Uri, header};

use crate::call::{self, AsStream, CallSource, Content, RequestSpec, Services, Target};
use crate::document::is_event_stream;
use crate::error::{Kind, Result};
use crate::fetch::TimeoutKind;
use crate::history::CallClass;
use crate::json;
use crate::keys::Key;

pub async fn forward(
    services: &Arc<Services>,
    key: Arc<Key>,
    name: String,
    head: Parts,
    body: Bytes,
) -> Result<Response> {
    let profile = services.profile(&name)?;
    let envelope: Envelope =
        if profile.is_mcp_server() { json::parse(&body).unwrap_or_default() } else { Envelope::default() };
    let is_listening = (head.method == Method::GET && is_event_stream(head.headers.get(header::ACCEPT)))
        || envelope.method.as_deref() == Some("subscriptions/listen");
    let (class, timeout_kind) = if is_listening {
        (CallClass::Listening, TimeoutKind::Head)
    } else {
        (CallClass::Ordinary, TimeoutKind::Stall)
    };

    let target = Target::InProfile { profile: name, path: upstream_path(&head.uri) };
    let mut spec = RequestSpec::new(head.method, target);
    spec.headers = headers::for_upstream(&head.headers);
    spec.follow_redirects = Some(false);
    spec.decode = Some(false);
    let call = services.admit(CallSource { class, ..CallSource::from(&key.holder) }).await?;
    // An MCP client changes these from one call to the next.
    let lasting = spec
        .headers
        .iter()
        .filter(|(name, _)| !name.as_str().starts_with("mcp-") && !name.as_str().starts_with("trace"));
    let lasting: BTreeMap<_, _> = lasting.map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
    call.identify_by(&("relay", lasting));
    let mut cancel_upstream = CancelUpstream::prepare(services, &key, &spec, envelope);
    if !body.is_empty() {
        spec.content = Content::bytes(body);
    }

    let sending = call::execute(&call, spec, AsStream { timeout_kind: Some(timeout_kind) });
    let upstream = body::unless_interrupted(&call, &key, sending).await.inspect_err(|error| {
        if !matches!(error.kind, Kind::Cancelled | Kind::OutcomeUnknown) {
            cancel_upstream.dismiss();
        }
    })?;
    let rules = profile.rules(call.sender().settings()).await?;
    let adapt = |headers: &_, url: &_| headers::for_page(headers, url, &rules);
    let headers = upstream.head.into_headers(&call.redactor().await, adapt).into_map();
    if !is_event_stream(headers.get(header::CONTENT_TYPE)) {
        cancel_upstream.dismiss();
    }
    let mut response = Response::new(RelayedBody { source: upstream.body, cancel_upstream, call, key }.into_body());
    *response.status_mut() = upstream.status;
    *response.headers_mut() = headers;
    Ok(response)
}

/// What follows `/relay/NAME`, spelt as the page spelt it.
fn upstream_path(uri: &Uri) -> String {
    let path = uri.path();
    let rest = path.match_indices('/').nth(2).map_or("", |(third_slash, _)| &path[third_slash..]);
    match uri.query() {
        Some(query) => format!("{rest}?{query}"),
        None => rest.to_owned(),
    }
}
