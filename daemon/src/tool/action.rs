//! What a call asks for, in types that leave nothing to check.

use std::time::Duration;

use serde_json::{Map, Value};

use super::arguments::{Arguments, scalar};
use super::curl::{self, Pasted};
use super::oauth::OAuthAction;
use super::plan::plan;
use super::schema::{ACTIONS, HTTP, HTTP_READ, Tool};
use crate::call::shape::{Filters, Format, Window};
use crate::call::{Access, Caller, DEFAULT_LIMIT, Download, Plan, Reading, Shell};
use crate::config::MAX_BODY;
use crate::error::{Result, invalid};
use crate::fetch::Timeout;

const MOST_PAGES: u64 = 10_000;

pub enum Action {
    Read(Box<Plan>, Reading),
    Download(Box<Plan>, Download),
    AsCurl(Box<Plan>, Shell),
    SessionCreate(Option<String>),
    SessionClose(String),
    SessionList,
    OAuth(&'static str, Box<OAuthAction>),
    ProfileList,
    Cancel(String),
    Reread(Reread),
}

pub struct Reread {
    pub id: String,
    pub filters: Filters,
    pub window: Window,
    pub wait: Duration,
}

impl Tool {
    pub fn arguments(&self, values: Map<String, Value>) -> Result<Arguments> {
        Arguments::new(values, "", self.properties.keys().map(String::as_str))
    }
}

impl Action {
    /// Also says whether it is to run in the background.
    pub fn parse(tool: &Tool, values: Map<String, Value>, caller: &Caller) -> Result<(Self, bool)> {
        let mut arguments = tool.arguments(values)?;
        if tool.name == HTTP_READ.name {
            return Ok((reread(&mut arguments)?, false));
        }
        let in_background = arguments.flag("background")?.unwrap_or(false);
        let pasted = arguments.text("curl")?.map(|command| curl::parse(&command, caller)).transpose()?;
        let action = Self::of_http(&mut arguments, pasted, caller)?;
        if in_background && !matches!(action, Self::Read(..) | Self::Download(..)) {
            return Err(invalid("only a request or a download can run with `background`"));
        }
        Ok((action, in_background))
    }

    /// The command line's call: curl's options, already split, beside the tool's arguments.
    pub fn of_person(values: Map<String, Value>, options: Vec<(String, String)>, caller: &Caller) -> Result<Self> {
        Self::of_http(&mut HTTP.arguments(values)?, Some(curl::interpret(options, None, caller)?), caller)
    }

    fn of_http(arguments: &mut Arguments, pasted: Option<Pasted>, caller: &Caller) -> Result<Self> {
        let implied = ["url", "profile"].iter().any(|name| arguments.has(name)) || pasted.is_some();
        let name = arguments.choice("action", &ACTIONS.map(|name| (name, name)))?.or(implied.then_some("request"));
        Ok(match name.ok_or_else(|| invalid("give a `url`, or an `action` such as session_list"))? {
            "session_create" => Self::SessionCreate(session(arguments)?),
            "session_close" => Self::SessionClose(session(arguments)?.ok_or_else(|| arguments.missing("session_id"))?),
            "session_list" => Self::SessionList,
            "profile_list" => Self::ProfileList,
            "cancel" => Self::Cancel(arguments.required("id")?),
            name if name.starts_with("oauth2_") => Self::OAuth(name, OAuthAction::parse(name, arguments)?.into()),
            "as_curl" => {
                let shell = arguments.choice("shell", &Shell::NAMES)?.unwrap_or(Shell::Bash);
                Self::AsCurl(plan(None, arguments, pasted, caller)?, shell)
            }
            "download" => {
                if filters(arguments)?.any() {
                    return Err(invalid("a download is saved as it comes; to filter it, use action `get`"));
                }
                refuse(arguments, &["max_pages", "next", "max_events"], "download", "use action `get`")?;
                let mut plan = plan(Some("get"), arguments, pasted, caller)?;
                (plan.request.decode, plan.request.timeout) = (false, Timeout::Stall(plan.request.timeout.duration()));
                Self::Download(plan, download(arguments, caller)?)
            }
            name => {
                refuse(arguments, &["output_path", "sha256"], name, "use action `download`")?;
                Self::Read(
                    plan(Some(name).filter(|name| *name != "request"), arguments, pasted, caller)?,
                    reading(arguments, caller)?,
                )
            }
        })
    }

    /// Its method and URL, for the history. Only what sends a request has a URL.
    pub fn summary(&self) -> (&str, Option<&url::Url>) {
        match self {
            Self::Read(plan, _) | Self::Download(plan, _) => (plan.request.method.as_str(), Some(&plan.request.url)),
            Self::OAuth(name, action) => (name, action.url()),
            Self::Reread(_) => (HTTP_READ.name, None),
            _ => (HTTP.name, None),
        }
    }
}

/// Ignoring these would look like success.
fn refuse(arguments: &Arguments, names: &[&str], action: &str, mend: &str) -> Result<()> {
    match names.iter().find(|name| arguments.asks_for(name)) {
        Some(name) => Err(invalid(format!("`{name}` does not go with action `{action}`; {mend}"))),
        None => Ok(()),
    }
}

/// Models mix the two names up, and neither can mean anything else.
pub(super) fn session(arguments: &mut Arguments) -> Result<Option<String>> {
    Ok(arguments.text("session")?.or(arguments.text("session_id")?))
}

fn reading(arguments: &mut Arguments, caller: &Caller) -> Result<Reading> {
    let settings = Some(&caller.context.settings).filter(|_| !matches!(*caller.access, Access::Person));
    let (max_body, filters) = (arguments.limit("max_body_bytes", MAX_BODY)?, filters(arguments)?);
    let reading = Reading {
        expects_large: max_body.map_or(filters.any(), |limit| limit > DEFAULT_LIMIT),
        max_body: max_body.or(settings.and_then(|settings| settings.max_body)),
        max_events: arguments.limit("max_events", u64::MAX)?,
        max_pages: arguments.limit("max_pages", MOST_PAGES)?,
        next: arguments.text("next")?,
        filters,
        max_chars: max_chars(arguments)?.or(settings.and_then(|settings| settings.max_chars)),
        response_headers: arguments.list("response_headers", "header names", scalar)?,
        keep: false,
    };
    if reading.next.is_some() && reading.max_pages.is_none() {
        return Err(invalid("`next` needs `max_pages`, to say how far to go"));
    }
    Ok(reading)
}

fn filters(arguments: &mut Arguments) -> Result<Filters> {
    let formats =
        [("raw", Format::Raw), ("markdown", Format::Markdown), ("forms", Format::Forms), ("image", Format::Image)];
    Ok(Filters {
        jq: arguments.text("jq")?,
        select: arguments.text("select")?,
        format: arguments.choice("format", &formats)?,
        find: arguments.text("find")?,
    })
}

fn max_chars(arguments: &mut Arguments) -> Result<Option<usize>> {
    Ok(arguments.limit("max_chars", u32::MAX.into())?.map(|most| most as usize))
}

fn download(arguments: &mut Arguments, caller: &Caller) -> Result<Download> {
    let sha256 = arguments.text("sha256")?.map(|hash| hash.trim().trim_start_matches("sha256:").to_lowercase());
    if sha256.as_ref().is_some_and(|hash| hash.len() != 64 || hex::decode(hash).is_err()) {
        return Err(arguments.wrong("sha256", "64 hex digits"));
    }
    let most = if matches!(*caller.access, Access::Person) { u64::MAX } else { caller.context.settings.download_max };
    Ok(Download {
        output_path: arguments.required("output_path")?,
        overwrite: arguments.flag("overwrite")?.unwrap_or(false),
        limit: arguments.limit("max_body_bytes", u64::MAX)?.map_or(most, |limit| limit.min(most)),
        sha256,
    })
}

fn reread(arguments: &mut Arguments) -> Result<Action> {
    let offset = arguments.number("offset", 0..=u32::MAX.into())?.unwrap_or(0) as usize;
    Ok(Action::Reread(Reread {
        id: arguments.required("id")?.trim().to_owned(),
        filters: filters(arguments)?,
        window: Window { offset, max_chars: max_chars(arguments)?, keep: true },
        wait: arguments.seconds("wait_seconds")?.unwrap_or(Duration::from_secs(30)),
    }))
}
