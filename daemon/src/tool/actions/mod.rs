//! The actions of the tool `http`. To add one, implement [`Action`] in its family's file, or in a
//! new one, and name it in the list below. Its arguments join the schema by themselves.

mod action;
mod as_curl;
mod cancel;
pub mod download;
mod oauth;
mod profiles;
pub mod request;
mod sessions;

pub use action::Action;
use serde_json::json;

use super::arguments::{Group, RawArguments, Schema, choose};
use super::definition::Context;
use crate::errand::Errand;
use crate::error::{Result, invalid};
use crate::reply::Output;

macro_rules! actions {
    ($($family:ident::$action:ident,)*) => {
        pub enum AnyAction {
            $($action(Box<$family::$action>),)*
        }

        impl AnyAction {
            fn names() -> impl Iterator<Item = &'static str> + Clone {
                std::iter::empty()$(.chain($family::$action::NAMES.iter().map(|(name, _)| *name)))*
            }

            fn describe_each(schema: &mut Schema) {
                $(<$family::$action as Action>::Arguments::describe(schema);)*
            }

            fn parse_named(name: &'static str, given: &mut RawArguments) -> Result<Self> {
                $(if let Some(variant) = $family::$action::variant_named(name) {
                    return Ok(Self::$action(Box::new(Action::new(variant, Group::take(given)?)?)));
                })*
                Err(invalid(format!("there is no action `{name}`")))
            }

            pub async fn perform(self, context: &Context) -> Result<Output> {
                // Each is boxed, so that a call carries no other action's state.
                match self {
                    $(Self::$action(action) => Box::pin(action.perform(context)).await,)*
                }
            }

            pub fn errand(&self) -> Option<&Errand> {
                match self {
                    $(Self::$action(action) => action.errand(),)*
                }
            }
        }
    };
}

actions! {
    request::SendRequest,
    download::Download,
    as_curl::AsCurl,
    sessions::CreateSession,
    sessions::CloseSession,
    sessions::ListSessions,
    oauth::GetToken,
    oauth::StartDeviceLogin,
    oauth::PollDeviceLogin,
    oauth::ListTokens,
    oauth::ClearTokens,
    profiles::ListProfiles,
    cancel::Cancel,
}

impl AnyAction {
    pub fn parse(mut given: RawArguments) -> Result<Self> {
        let name = match Self::take_name(&mut given)? {
            Some(name) => name,
            None if ["url", "profile", "curl", "each"].iter().any(|name| given.has(name)) => "request",
            None => return Err(invalid("give a `url`, or an `action` such as session_list")),
        };
        Self::parse_named(name, &mut given)
    }

    pub(super) fn take_name(given: &mut RawArguments) -> Result<Option<&'static str>> {
        let choices = Self::names().map(|name| (name, name));
        given.remove("action").map(|value| choose(value, "action", choices)).transpose()
    }

    pub(super) fn describe(schema: &mut Schema) {
        let names: Vec<_> = Self::names().collect();
        schema.add("action", json!({ "type": "string", "enum": names }), "Default: request");
        Self::describe_each(schema);
    }
}
