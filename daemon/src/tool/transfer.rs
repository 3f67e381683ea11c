//! A person's `get`, `post` or `download`: curl's options, already split, beside the tool's arguments.

use http_mcp_proto::results::TransferOrder;

use super::actions::{Action, AnyAction, download, request};
use super::arguments::Group;
use super::curl::{self, Pasted};
use super::tools::http;
use crate::call::RequestSpec;
use crate::errand::Errand;
use crate::error::Result;

pub enum Transfer {
    /// The body goes to the command line as it arrives.
    Stream(Box<RequestSpec>),
    Errand(Box<Errand>),
}

impl Transfer {
    pub fn parse(TransferOrder { arguments, options }: TransferOrder) -> Result<Self> {
        let mut given = http::TOOL.given(arguments)?;
        let name = AnyAction::take_name(&mut given)?.unwrap_or("request");
        // The command line shows `-v` itself.
        let pasted = Some(Pasted { is_verbose: false, ..curl::interpret(options, None)? });
        if download::Download::variant_named(name).is_some() {
            let mut arguments = download::Arguments::take(&mut given)?;
            arguments.errand.request.curl = pasted;
            let download::Download(errand) = Action::new((), arguments)?;
            return Ok(Self::Errand(Box::new(errand)));
        }
        let mut arguments = request::Arguments::take(&mut given)?;
        arguments.errand.request.curl = pasted;
        let verb = request::SendRequest::variant_named(name).flatten();
        let request::SendRequest(errand) = Action::new(verb, arguments)?;
        Ok(match errand.first_request() {
            Some(spec) if errand.is_plain() => Self::Stream(Box::new(spec.clone())),
            _ => Self::Errand(Box::new(errand)),
        })
    }
}
