//! The `hint` on a request that an API with a document has refused.

use std::collections::HashMap;
use std::time::Duration;

use http::header;
use serde::de::IgnoredAny;
use url::{Url, form_urlencoded};

use super::load::load;
use super::source::ApiSource;
use crate::api::Attempt;
use crate::call::{Call, Collected, Content, Data, Piece, RequestSpec, Target};

/// A slow document must not hold an answer up for longer.
const PATIENCE: Duration = Duration::from_secs(3);

/// `None` also where anything at all goes wrong.
pub async fn hint_for(call: &Call, spec: &RequestSpec, answer: &Collected) -> Option<String> {
    let Target::InProfile { profile, .. } = &spec.target else { return None };
    let head = answer.head.as_ref().filter(|head| Attempt::deserves_hint(head.status) && head.method.is_none())?;
    let profile = call.profile(profile).ok()?;
    let source = ApiSource::of_profile(profile.clone()).ok().filter(|source| !source.is_graphql())?;
    let rules = profile.rules(call.sender().settings()).await.ok()?;
    let url = Url::parse(&head.url).ok().filter(|url| rules.covers(url))?;
    let loaded = tokio::time::timeout(PATIENCE, load(call, &source)).await.ok()?.ok()?;
    let query_names: Vec<_> =
        url.query_pairs().map(|(name, _)| name.into_owned()).chain(profile.query_names()).collect();
    let attempt = Attempt {
        method: spec.method.as_str(),
        path: rules.path_below(&url),
        query_names: &query_names,
        body_names: &field_names(spec)?,
        status: head.status,
    };
    let allows = |method: &str, path: &str| rules.allows(method, path);
    loaded.api.hint(&crate::api::Lens { base_url: Some(&rules.base_url), allows: &allows }, &attempt)
}

/// `None` for a body that is not at hand, whose fields would all seem to be missing.
fn field_names(spec: &RequestSpec) -> Option<Vec<String>> {
    let is_form = spec.headers.get(header::CONTENT_TYPE).is_some_and(|it| it.as_bytes().ends_with(b"urlencoded"));
    match &spec.content {
        Content::None => Some(Vec::new()),
        Content::Multipart(parts) => Some(parts.iter().map(|(name, _)| name.clone()).collect()),
        Content::Data(Data(pieces)) => match &pieces[..] {
            [Piece::Bytes(bytes)] if is_form => {
                Some(form_urlencoded::parse(bytes).map(|(name, _)| name.into()).collect())
            }
            [Piece::Bytes(bytes)] => {
                let fields: HashMap<String, IgnoredAny> = serde_json::from_slice(bytes).unwrap_or_default();
                Some(fields.into_keys().collect())
            }
            _ => None,
        },
        Content::File(_) => None,
    }
}
