//! One call: its request, then its pages, events, download or filtered view.

mod as_curl;
mod content;
mod document;
mod download;
mod events;
mod files;
mod kept;
mod ledger;
mod link;
mod output;
mod pages;
mod read;
pub mod shape;
mod sink;

use std::sync::Arc;
use std::time::Instant;

pub use as_curl::Shell;
pub use content::{Content, Part};
pub use download::Download;
pub use events::{Framing, Scanner};
use http_mcp_proto::Home;
use kept::Kept;
pub use ledger::{Class, Label, Ledger, Ticket};
pub use link::next_link;
use output::{BODY, Fields};
pub use output::{Output, Text};
pub use read::{DEFAULT_LIMIT, Reading};
use serde::{Deserialize, Serialize};
use serde_json::Map;
use shape::Workers;
pub use sink::BYTES_PER_WRITE;

use crate::config::{Config, ConfigFile};
use crate::error::{Kind, Result};
use crate::fetch::{self, Context, Fetch, Network, Request, Response, Timeout};
use crate::profile::{Exchange, Profile, Profiles};
use crate::redact::Redactor;
use crate::store::Store;
use crate::{clock, json};

/// What all calls share.
pub struct Services {
    pub home: Home,
    pub config: Arc<ConfigFile>,
    pub network: Arc<Network>,
    pub profiles: Profiles,
    pub ledger: Arc<Ledger>,
    kept: Kept,
    workers: Workers,
}

impl Services {
    pub fn new(home: Home, config: Arc<ConfigFile>, network: Network, store: Store) -> Self {
        let profiles = Profiles::new(Arc::clone(&config));
        Self {
            home,
            config,
            network: Arc::new(network),
            profiles,
            ledger: Ledger::new(store),
            kept: Kept::default(),
            workers: Workers::default(),
        }
    }
}

/// What kind of caller this is, which decides what it may reach.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Agent,
    /// Somebody at a terminal, whom no size limit or root folder binds.
    Person,
    Key {
        id: String,
        profiles: Vec<String>,
    },
}

impl Access {
    pub fn reaches_profile(&self, name: &str) -> bool {
        !matches!(self, Self::Key { profiles, .. } if !profiles.iter().any(|listed| listed == name))
    }
}

#[derive(Clone)]
pub struct Caller {
    pub services: Arc<Services>,
    pub context: Context,
    pub access: Arc<Access>,
    /// What its settings were resolved against.
    pub config: Arc<Config>,
    /// Where a person's relative paths start.
    pub folder: Arc<std::path::Path>,
}

/// A request as its caller described it, before any file is opened or secret read.
pub struct Plan {
    pub request: Request,
    pub content: Content,
    pub profile: Option<Arc<Profile>>,
}

impl Plan {
    pub fn has_file(&self) -> bool {
        matches!(self.content, Content::File(_) | Content::Multipart(_))
    }
}

impl Caller {
    pub fn profile(&self, name: &str) -> Result<Arc<Profile>> {
        if !self.access.reaches_profile(name) {
            return Err(Kind::Blocked
                .because(format!("this key lacks the scope relay:{name}; make one with `http-mcp key create`")));
        }
        self.services.profiles.get(name)
    }

    pub async fn redactor(&self) -> Redactor {
        self.services.profiles.redactor(&self.config, &self.services.network).await
    }

    pub async fn read(&self, plan: Box<Plan>, reading: Reading) -> Result<Output> {
        let mut call = self.begin(*plan).await?;
        let outcome = call.read(reading).await;
        Ok(call.conclude(outcome))
    }

    pub async fn download(&self, plan: Box<Plan>, download: Download) -> Result<Output> {
        let mut call = self.begin(*plan).await?;
        let outcome = call.download(download).await;
        Ok(call.conclude(outcome))
    }

    /// Readies a plan for sending.
    pub async fn begin(&self, plan: Plan) -> Result<Call<'_>> {
        let Plan { mut request, content, profile } = plan;
        content.attach(&mut request, self).await?;
        if let (true, Timeout::Whole(limit)) = (request.payload.has_file(), request.timeout) {
            request.timeout = Timeout::Stall(limit);
        }
        let method = request.method.clone();
        let exchange = Exchange::new(Fetch::new(self.context.clone(), request), profile, self.redactor().await);
        Ok(Call { caller: self, exchange, method, started: Instant::now() })
    }
}

pub struct Call<'a> {
    caller: &'a Caller,
    pub exchange: Exchange,
    /// As it was before any redirect.
    method: http::Method,
    started: Instant,
}

impl Call<'_> {
    /// The fields that describe a response's head. `wanted` picks the headers.
    pub fn describe(&self, response: &Response, wanted: Option<&[String]>) -> Fields {
        let request = &self.exchange.fetch.request;
        let mut headers = Map::with_capacity(response.headers.keys_len());
        for name in response
            .headers
            .keys()
            .filter(|name| wanted.is_none_or(|wanted| wanted.iter().any(|it| *name == it.trim())))
        {
            // A cookie's date holds a comma.
            let separator = if name == http::header::SET_COOKIE { "\n" } else { ", " };
            let values = response
                .headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
            headers.insert(name.as_str().into(), values.reduce(|all, value| all + separator + &value).into());
        }
        let mut fields = Fields::with_capacity_and_hasher(14, Default::default());
        fields.insert("url".into(), request.url.as_str().into());
        if request.method != self.method {
            fields.insert("method".into(), request.method.as_str().into());
        }
        fields.insert("status".into(), response.status.as_u16().into());
        fields.insert("status_text".into(), response.reason.as_str().into());
        fields.insert("headers".into(), headers.into());
        fields.insert("content_type".into(), response.header(http::header::CONTENT_TYPE).into());
        fields
    }

    /// Adds how the request went, and takes the profiles' secrets out.
    pub fn conclude(&self, outcome: Result<Output>) -> Output {
        let Fetch { request, trail, context, .. } = &self.exchange.fetch;
        // An error on a later hop must not read as if the write had failed.
        let outcome = outcome.map_err(|error| match &self.method {
            first if first.is_idempotent() || *first == request.method => error,
            first => error
                .and(format!("The {first} itself was answered, with a redirect: do not repeat it"))
                .with("redirects", json::value(&trail.redirects)),
        });
        let mut output = outcome.map_or_else(Output::from, |mut output| {
            output.set("duration_ms", clock::millis(self.started.elapsed()));
            output.set("attempts", trail.retries + 1);
            if request.retry.is_some() {
                output.set("retried_on", json::value(&trail.retried_on));
            }
            if request.skip_verification && !context.settings.allow_insecure_tls {
                output.set("warning", fetch::STILL_VERIFIED);
            }
            output
        });
        if let Some(wait) = trail.retry_after.filter(|_| request.retry.is_some()) {
            output.set("retry_after_ms", clock::millis(wait));
        }
        output.redact(&self.exchange.redactor);
        output
    }
}
