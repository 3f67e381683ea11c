//! Which code answers which path.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use serde::Deserialize;
use tower::ServiceExt;

use super::refusal::Refusal;
use super::site::{self, Site};
use super::{console, gate, relay, static_files};

type Answer = Result<Response, Refusal>;

pub struct Routes {
    site: Arc<Site>,
    address: SocketAddr,
    router: Router,
}

impl Routes {
    pub fn new(site: Arc<Site>, address: SocketAddr) -> Self {
        let router = Router::new()
            .route("/mcp", any(mcp))
            .route("/mcp/", any(mcp))
            .route("/relay/{profile}", any(relayed))
            .route("/relay/{profile}/", any(relayed))
            .route("/relay/{profile}/{*path}", any(relayed))
            .route("/console", get(Redirect::permanent("/console/")))
            .route("/console/", get(async || console::file("index.html")))
            .route("/console/{file}", get(async |Path(name): Path<String>| console::file(&name)))
            .route("/console/api/state", get(move |site, request| overview(site, request, address)))
            .route("/console/api/cancel/{id}", post(cancel))
            .route("/console/api/history", get(history))
            .route("/console/api/approve/{id}", post(|site, id, request| decide(site, id, request, true)))
            .route("/console/api/decline/{id}", post(|site, id, request| decide(site, id, request, false)))
            .fallback(static_file)
            .with_state(Arc::clone(&site));
        Self { site, address, router }
    }

    pub async fn respond(&self, request: Request) -> Response {
        self.site.config.refresh().await;
        let checked = self.site.config.last_good().and_then(|config| gate::check(&request, self.address, &config.web));
        let cors = match checked {
            Ok(cors) => cors,
            Err(error) => return self.refuse(error.into()).await,
        };
        if let Some(preflight) = cors.preflight(&request) {
            return cors.apply(preflight);
        }
        let Ok(mut response) = self.router.clone().oneshot(request).await;
        if let Some(refusal) = Refusal::take_from(&mut response) {
            response = self.refuse(refusal).await;
        }
        cors.apply(response)
    }

    async fn refuse(&self, refusal: Refusal) -> Response {
        // So a page can tell our refusal from one that we relay.
        let mark = [("http-mcp-refusal", crate::json::name(&refusal.error.kind))];
        (refusal.status, mark, refusal.advice(), self.site.json(refusal.error.into()).await).into_response()
    }
}

async fn mcp(State(site): State<Arc<Site>>, request: Request) -> Answer {
    site.with_key(request, "mcp", |key, head, body| site.endpoint.serve(key, head, body)).await
}

#[derive(Deserialize)]
struct RelayPath {
    profile: String,
}

async fn relayed(
    State(site): State<Arc<Site>>,
    Path(RelayPath { profile }): Path<RelayPath>,
    request: Request,
) -> Answer {
    let scope = format!("relay:{profile}");
    site.with_key(request, &scope, |key, head, body| relay::forward(&site.services, key, profile, head, body)).await
}

async fn overview(State(site): State<Arc<Site>>, request: Request, address: SocketAddr) -> Answer {
    let answer = async { Ok(site.json(site.admin.overview(Some(site::origin(address))).await?).await) };
    site.with_key(request, "console", |_, _, _| answer).await
}

async fn cancel(State(site): State<Arc<Site>>, Path(id): Path<String>, request: Request) -> Answer {
    let answer = async { Ok(site.json(site.admin.cancel(&id).await?).await) };
    site.with_key(request, "console", |_, _, _| answer).await
}

async fn history(State(site): State<Arc<Site>>, request: Request) -> Answer {
    let query = Query::try_from_uri(request.uri()).map_err(crate::error::invalid);
    let answer = async { Ok(site.json(site.admin.history_for_console(query?.0).await?).await) };
    site.with_key(request, "console", |_, _, _| answer).await
}

async fn decide(State(site): State<Arc<Site>>, Path(id): Path<String>, request: Request, approves: bool) -> Answer {
    let answer = async { Ok(site.json(site.admin.decide(&id, approves)).await) };
    site.with_key(request, "console", |_, _, _| answer).await
}

async fn static_file(State(site): State<Arc<Site>>, request: Request) -> Answer {
    Ok(static_files::serve(request, &*site.config.last_good()?, &site.admin.home).await?)
}
