//! The tool `http_api`, which finds an API's operations and says how to call them.

use std::sync::OnceLock;

use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::api::Lens;
use crate::api_documents;
use crate::api_documents::ApiSource;
use crate::call::Call;
use crate::error::{Because, Error, Kind, Result, invalid};

use crate::reply::{Attachment, Output};
use crate::tool::arguments::{Group, Limit, RawArguments, arguments};
use crate::tool::definition::{Context, Tool};
use crate::tool::request_arguments::target;

const USUAL_LIMIT: usize = 5;

pub static TOOL: Tool = Tool {
    name: "http_api",
    description: "Find how to call an API, from its OpenAPI or GraphQL schema. `search` lists the best operations, \
        `operation` gives one's parameters, neither gives an overview. Then send it by http or http_get with the same \
        `profile` and the path as `url` (GraphQL: POST `json:{query,variables}`, no url). http's action profile_list \
        names the profiles.",
    is_read_only: true,
    is_open_world: true,
    describe_arguments: Arguments::schema,
    run: |given, context| Box::pin(run(given, context)),
    schema: OnceLock::new(),
};

arguments! {
    pub struct Arguments {
        /// The API's profile
        profile: Option<String>,
        /// Or an OpenAPI document's URL
        url: Option<String>,
        /// The task in words, e.g. delete a tag
        search: Option<String>,
        /// Default 5
        limit: Option<Limit<100>>,
        /// METHOD /path, or a GraphQL field or type
        operation: Option<String>,
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Head {
    status: u16,
    warning: Option<String>,
}

async fn run(mut given: RawArguments, Context { call, .. }: Context) -> Result<Output> {
    let Arguments { profile, url, search, limit, operation } = Arguments::take(&mut given)?;
    if search.is_some() && operation.is_some() {
        return Err(invalid("give `search` or `operation`, not both"));
    }
    let profile = profile.map(|name| call.profile(&name)).transpose()?;
    let source = match (&profile, url) {
        (Some(profile), None) => ApiSource::of_profile(profile.clone())?,
        (profile, Some(url)) => {
            ApiSource::Named(target(Some(url), profile.as_ref().map(|it| it.name().into()), false)?)
        }
        (None, None) => return Err(no_api_named(&call).await),
    };
    let rules = match &profile {
        Some(profile) => Some(profile.rules(call.sender().settings()).await?),
        None => None,
    };
    if let Some(rules) = &rules {
        call.sender().settings().guard.admit(&rules.base_url, true)?;
    }
    let loaded = api_documents::load(&call, &source).await?;
    let allows = |method: &str, path: &str| rules.as_ref().is_none_or(|rules| rules.allows(method, path));
    let lens = Lens { base_url: rules.as_ref().map(|rules| &rules.base_url), allows: &allows };
    let body = match (search, operation) {
        (Some(words), _) => loaded.api.search(&lens, &words, limit.map_or(USUAL_LIMIT, |Limit(most)| most as usize)),
        (_, Some(operation)) => loaded.api.describe(&lens, &operation).map_err(|miss| Kind::NotFound.because(miss))?,
        _ => loaded.api.overview(&lens),
    };
    let head = Head { status: 200, warning: loaded.warning };
    Ok(Output::new(&head).with_attachment(Attachment { body, is_brief: true, ..Attachment::default() }))
}

/// Saves a call to `profile_list`.
async fn no_api_named(call: &Call) -> Error {
    let listed = call.list_profiles().await.unwrap_or_default();
    let names: Vec<_> = listed.iter().filter(|it| it.has_document()).map(|it| it.name.as_str()).collect();
    let choices = if names.is_empty() { "none has a document".into() } else { format!("one of: {}", names.join(", ")) };
    invalid(format!("give the `url` of an OpenAPI document, or a `profile` ({choices})"))
}
