//! For `http-mcp add`: what kind of API stands at a profile's `base_url`, and whether it takes the credential.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use http::{HeaderValue, Method, header};
use http_mcp_proto::results::{ApiKind, Probed, Tried};
use serde_json::{Value, json};
use url::Url;

use super::load::load;
use super::source::ApiSource;
use super::source::{own_request, post_to_base};
use crate::api::{Api, Lens};
use crate::call::{Call, Collected, IntoMemory, RequestSpec, Target, USUAL_LIMIT, execute};
use crate::config::ApiDocument;
use crate::error::Result;
use crate::profile::Profile;

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_LEVELS: usize = 4;
const AT_A_TIME: usize = 6;
/// Where the usual frameworks put theirs.
#[rustfmt::skip]
const USUAL_PLACES: [&str; 14] = [
    "openapi.json", "openapi.yaml", "swagger.json", "swagger.yaml", "swagger.v1.json", "v3/api-docs", "v2/api-docs",
    "swagger/v1/swagger.json", "openapi/v1.json", "openapi/v2", "api-json", "api-docs", "schema/", "spec.json",
];

pub async fn probe(call: &Call, profile: Arc<Profile>) -> Result<Probed> {
    let rules = profile.rules(call.sender().settings()).await?;
    let at =
        |path: &str| own_request(Method::GET, Target::InProfile { profile: profile.name().into(), path: path.into() });
    // An unreachable server is an error, rather than a server with no document.
    let mut trial = (at(""), send(call, at("")).await?);
    let mut probed = Probed::default();
    let is_event_stream = trial.1.document.media_type == "text/event-stream";
    let lens = Lens { base_url: Some(&rules.base_url), allows: &|_, _| true };
    // A framework may describe its other routes in OpenAPI, while this one speaks something else.
    let last_segment =
        rules.base_url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase();
    let seems_endpoint = ["graphql", "gql", "query", "mcp", "sse"].iter().any(|word| last_segment.contains(word));
    if is_event_stream || profile.is_mcp_server() {
        probed.kind = Some(ApiKind::Mcp);
    } else if seems_endpoint && profile.api_document().is_none() {
        probed.kind = ask_what_it_speaks(call, &profile, &mut trial).await;
    }
    if probed.kind.is_none()
        && let Some((document, api)) = find_document(call, &profile, &rules.base_url).await?
    {
        let is_graphql = matches!(document, ApiDocument::Introspection | ApiDocument::GraphqlFile(_));
        let request =
            if is_graphql { Some(ask_graphql(&profile)) } else { path_about_caller(&api, &lens).map(|it| at(&it)) };
        if let Some(request) = request {
            trial = (request.clone(), send(call, request).await?);
        }
        probed.openapi = if let ApiDocument::OpenapiUrl(url) = document { Some(url.into()) } else { None };
        probed.kind = Some(if is_graphql { ApiKind::Graphql } else { ApiKind::Openapi });
        probed.title = api.overview(&lens).lines().next().map(str::to_owned);
    }
    if probed.kind.is_none() && !seems_endpoint {
        probed.kind = ask_what_it_speaks(call, &profile, &mut trial).await;
    }
    let (trial, answer) = trial;
    probed.tried = judge_credential(call, &profile, trial, &answer).await;
    Ok(probed)
}

/// A request that says more about the credential than `trial` does takes its place.
async fn ask_what_it_speaks(call: &Call, profile: &Profile, trial: &mut (RequestSpec, Collected)) -> Option<ApiKind> {
    for (kind, spec) in [(ApiKind::Graphql, ask_graphql(profile)), (ApiKind::Mcp, ask_mcp(profile))] {
        let Ok(reply) = send(call, spec.clone()).await else { continue };
        let does_speak = speaks(kind, &reply);
        if does_speak || reply.document.status == Some(401) {
            *trial = (spec, reply);
        }
        if does_speak {
            return Some(kind);
        }
    }
    None
}

/// Has an MCP server say how it wants to be logged in to, which its profile then notes.
pub async fn provoke_challenge(call: &Call, profile: &Profile) -> Result<()> {
    send(call, ask_mcp(profile)).await.map(drop)
}

async fn send(call: &Call, spec: RequestSpec) -> Result<Collected> {
    let mut reading = IntoMemory::at_most(USUAL_LIMIT);
    reading.limits.events = Some(if spec.method == Method::POST { 100 } else { 1 });
    execute(call, RequestSpec { timeout: Some(PATIENCE), follow_redirects: Some(true), ..spec }, reading).await
}

/// The one that the profile names, which must then be sound, or else the nearest to `base_url`.
async fn find_document(call: &Call, profile: &Arc<Profile>, base: &Url) -> Result<Option<(ApiDocument, Arc<Api>)>> {
    let load = |document: ApiDocument| async move {
        let loaded = load(call, &ApiSource::OfProfile(Arc::clone(profile), document.clone())).await?;
        Ok((document, loaded.api))
    };
    if let Some(named) = profile.api_document() {
        return load(named).await.map(Some);
    }
    let exists = |url: Url| async move {
        let mut spec = own_request(Method::GET, Target::Trusted { profile: profile.name().into(), url: url.clone() });
        spec.timeout = Some(PATIENCE);
        spec.follow_redirects = Some(true);
        let start = execute(call, spec, IntoMemory::at_most(1000)).await.ok()?.document;
        (start.status == Some(200) && start.media_type != "text/html").then_some(url)
    };
    let pending: Vec<_> = places_near(base).into_iter().map(exists).collect();
    let mut found = stream::iter(pending).buffered(AT_A_TIME);
    while let Some(place) = found.next().await {
        if let Some(url) = place
            && let Ok(loaded) = load(ApiDocument::OpenapiUrl(url)).await
        {
            return Ok(Some(loaded));
        }
    }
    Ok(None)
}

fn places_near(base: &Url) -> Vec<Url> {
    let folder = base.join(&format!("{}/", base.path().trim_end_matches('/'))).ok();
    let folders = std::iter::successors(folder, |folder| folder.join("..").ok().filter(|above| above != folder));
    let in_folder = |folder: Url| USUAL_PLACES.into_iter().filter_map(move |place| folder.join(place).ok());
    folders.take(MOST_LEVELS).flat_map(in_folder).collect()
}

/// A read that needs no values, and is likely to need a login.
fn path_about_caller(api: &Api, lens: &Lens<'_>) -> Option<String> {
    let found = api.search(lens, "get the current authenticated user", 10);
    let mut paths = found.lines().filter_map(|line| line.strip_prefix("GET ")?.split(' ').next());
    paths.find(|path| path.starts_with('/') && !path.contains('{') && !path.contains("logout")).map(str::to_owned)
}

fn ask_graphql(profile: &Profile) -> RequestSpec {
    post_to_base(profile, &json!({ "query": "{ __typename }" }))
}

fn ask_mcp(profile: &Profile) -> RequestSpec {
    let client = json!({ "name": "http-mcp", "version": env!("CARGO_PKG_VERSION") });
    let params =
        json!({ "protocolVersion": crate::mcp_era::NEWEST_CLASSIC_VERSION, "capabilities": {}, "clientInfo": client });
    let mut spec =
        post_to_base(profile, &json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params }));
    spec.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    spec
}

fn speaks(kind: ApiKind, reply: &Collected) -> bool {
    let text = reply.document.data.text().unwrap_or_default();

    match kind {
        ApiKind::Graphql => {
            serde_json::from_str::<Value>(text).is_ok_and(|reply| reply["data"]["__typename"].is_string())
        }
        _ => {
            asks_for_mcp_login(reply)
                || (text.contains("\"jsonrpc\"") && ["protocolVersion", "supported"].iter().any(|it| text.contains(it)))
        }
    }
}

fn asks_for_mcp_login(reply: &Collected) -> bool {
    let challenge = reply.head.as_ref().and_then(|head| head.headers.get("www-authenticate")?.as_str());
    challenge.is_some_and(|challenge| challenge.contains("resource_metadata"))
}

/// It is accepted only if the same request is refused without it.
async fn judge_credential(call: &Call, profile: &Profile, trial: RequestSpec, answer: &Collected) -> Tried {
    let url = answer.document.pages[0].0.clone();
    let status = answer.document.status.unwrap_or_default();
    let mut tried = Tried { url: url.to_string(), status, status_without: None };
    if status < 300 {
        let bare = RequestSpec { target: Target::Trusted { profile: profile.name().into(), url }, ..trial };
        let bare = RequestSpec { purpose: crate::fetch::Purpose::Anonymous, ..bare };
        tried.status_without = send(call, bare).await.ok().and_then(|reply| reply.document.status);
    }
    tried
}
