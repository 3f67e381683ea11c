//! Where an API's document is, and reading it from there.

use std::path::PathBuf;
use std::sync::Arc;

use http::{HeaderValue, Method, header};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::api::INTROSPECTION_QUERY;
use crate::call::{Call, Content, IntoMemory, RequestSpec, Target, execute};
use crate::config::{ApiDocument, MAX_BODY, Stamp};
use crate::document::{Document, RawBody};
use crate::error::{Because, Error, Kind, Result, internal, invalid};
use crate::fetch::Purpose;
use crate::profile::Profile;
use crate::{ids, offload, short_url};

const ACCEPT: &str = "application/json, application/yaml;q=0.9, */*;q=0.5";

pub enum ApiSource {
    /// The document that the user has named for this profile.
    OfProfile(Arc<Profile>, ApiDocument),
    /// An OpenAPI document that the caller names, which is fetched as any request of its own would be.
    Named(Target),
}

/// How to tell whether a document has changed. A stored format.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Version {
    /// Of the text, or of a file's size and time.
    fingerprint: String,
    etag: Option<String>,
}

impl ApiSource {
    pub fn of_profile(profile: Arc<Profile>) -> Result<Self> {
        let document = profile.api_document().ok_or_else(|| {
            invalid(format!(
                "profile `{}` names no API document; give its `url`, or ask the user to add `openapi` or `graphql` to it",
                profile.name()
            ))
        })?;
        Ok(Self::OfProfile(profile, document))
    }

    pub(super) fn is_graphql(&self) -> bool {
        matches!(self, Self::OfProfile(_, ApiDocument::Introspection | ApiDocument::GraphqlFile(_)))
    }

    pub(super) fn is_file(&self) -> bool {
        self.file().is_some()
    }

    fn file(&self) -> Option<&PathBuf> {
        match self {
            Self::OfProfile(_, ApiDocument::OpenapiFile(path) | ApiDocument::GraphqlFile(path)) => Some(path),
            _ => None,
        }
    }

    pub(super) fn stored_under(&self) -> Option<&str> {
        if let Self::OfProfile(profile, _) = self { Some(profile.name()) } else { None }
    }

    /// A document that one caller could reach is not handed to another whose guard is stricter.
    pub(super) fn fingerprint(&self, call: &Call) -> String {
        let guard = &call.sender().settings().guard;
        let place = match self {
            Self::OfProfile(profile, document) => {
                format!("{} {:?} {document:?}", profile.name(), profile.written_base_url())
            }
            Self::Named(Target::InProfile { profile, path }) => format!("{profile} {path} {guard:?}"),
            Self::Named(Target::Url(url) | Target::Trusted { url, .. } | Target::AtOriginOf { url, .. }) => {
                format!("{url} {guard:?}")
            }
        };
        ids::fingerprint([env!("CARGO_PKG_VERSION"), &place])
    }

    pub(super) fn unusable(&self, error: Error) -> Error {
        let name = match self {
            Self::OfProfile(profile, _) => format!("the API document of profile `{}`", profile.name()),
            Self::Named(_) => "the API document".into(),
        };
        let mut named = error.kind.because(format!("{name} cannot be used: {error}"));
        named.details = error.details;
        named
    }

    pub(super) async fn read_if_changed(
        &self,
        call: &Call,
        known: Option<&Version>,
    ) -> Result<Option<(Document, Version)>> {
        let read = match self.file() {
            Some(path) => read_file(call, path, known).await,
            None => fetch(call, self.request(), known).await,
        };
        let is_new = |(_, version): &(_, Version)| known.is_none_or(|known| known.fingerprint != version.fingerprint);
        Ok(read.map_err(|error| self.unusable(error))?.filter(is_new))
    }

    fn request(&self) -> RequestSpec {
        match self {
            Self::Named(target) => {
                RequestSpec { must_only_read: true, ..RequestSpec::new(Method::GET, target.clone()) }
            }
            Self::OfProfile(profile, ApiDocument::OpenapiUrl(url)) => {
                own_request(Method::GET, Target::Trusted { profile: profile.name().into(), url: url.clone() })
            }
            Self::OfProfile(profile, _) => post_to_base(profile, &json!({ "query": INTROSPECTION_QUERY })),
        }
    }
}

/// One that the daemon makes on the user's word, so that the profile's rules for callers do not bind it.
pub(super) fn own_request(method: Method, target: Target) -> RequestSpec {
    RequestSpec { purpose: Purpose::DaemonsOwn, ..RequestSpec::new(method, target) }
}

pub(super) fn post_to_base(profile: &Profile, body: &serde_json::Value) -> RequestSpec {
    let mut spec = own_request(Method::POST, Target::InProfile { profile: profile.name().into(), path: String::new() });
    spec.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    RequestSpec { content: Content::bytes(body.to_string()), ..spec }
}

async fn fetch(call: &Call, mut spec: RequestSpec, known: Option<&Version>) -> Result<Option<(Document, Version)>> {
    spec.follow_redirects = Some(true);
    spec.is_one_of_many = true;
    spec.headers.insert(header::ACCEPT, HeaderValue::from_static(ACCEPT));
    let etag = known.and_then(|known| known.etag.as_deref()?.parse().ok()).filter(|_| spec.method == Method::GET);
    spec.headers.extend(etag.map(|etag: HeaderValue| (header::IF_NONE_MATCH, etag)));
    let call = call.clone();
    let collect = async move { execute(&call, spec, IntoMemory::at_most(MAX_BODY)).await };
    let collected = offload::on_bulk_thread(Box::pin(collect)).await?;
    let document = collected.document;
    let head = collected.head.ok_or_else(|| internal("a response has no head"))?;
    match head.status {
        304 if known.is_some() => Ok(None),
        status @ 300.. => {
            let url = short_url::of(&document.pages[0].0);
            Err(Kind::Protocol.because(format!("{url} answered {status}")).with_status(status))
        }
        _ if document.aborted.is_some() => Err(Kind::TooLarge.because("it is over 64 MiB, or did not arrive in time")),
        _ => {
            let etag = head.headers.get("etag").and_then(|etag| etag.as_str()).map(str::to_owned);
            let with_version = move || {
                let fingerprint = ids::fingerprint([document.data.as_bytes()]);
                (document, Version { fingerprint, etag })
            };
            Ok(Some(offload::blocking(with_version).await))
        }
    }
}

async fn read_file(call: &Call, path: &PathBuf, known: Option<&Version>) -> Result<Option<(Document, Version)>> {
    let version = Version { fingerprint: format!("{:?}", Stamp::of(path)), etag: None };
    if known.is_some_and(|known| known.fingerprint == version.fingerprint) {
        return Ok(None);
    }
    let unreadable = |cause: &dyn std::fmt::Display| Kind::File.because(format!("{}: {cause}", path.display()));
    let length = path.metadata().map_err(|error| unreadable(&error))?.len();
    if length > MAX_BODY {
        return Err(unreadable(&"it is over 64 MiB"));
    }
    call.allowance().grow(length as usize, crate::budget::Growth::Large).await?;
    let bytes = tokio::fs::read(path).await.map_err(|error| unreadable(&error))?;
    let body = RawBody::made_by_us(Url::parse("about:blank").map_err(internal)?, 200, "text/plain", bytes);
    let redactor = call.redactor().await;
    Ok(Some((offload::blocking(move || Document::decode(body, &redactor)).await, version)))
}
