//! A person's `get`, `post` or `download`: curl's options, already split, beside the tool's arguments.

use http_mcp_proto::results::TransferOrder;

use super::actions::{Action, AnyAction, download, request};
use super::arguments::Group;
use super::curl;
use super::tools::http;
use crate::call::{IntoFile, IntoMemory, RequestSpec};
use crate::error::Result;

pub enum Transfer {
    /// The body goes to the command line as it arrives.
    Stream(RequestSpec),
    Filter(RequestSpec, IntoMemory),
    Download(RequestSpec, IntoFile),
}

impl Transfer {
    pub fn parse(TransferOrder { arguments, options }: TransferOrder) -> Result<Self> {
        let mut given = http::TOOL.given(arguments)?;
        let name = AnyAction::take_name(&mut given)?.unwrap_or("request");
        let pasted = Some(curl::interpret(options, None)?);
        if download::Download::NAMES.contains(&name) {
            let mut arguments = download::Arguments::take(&mut given)?;
            arguments.request.curl = pasted;
            let download::Download { spec, delivery } = Action::new(name, arguments)?;
            return Ok(Self::Download(spec, delivery));
        }
        let mut arguments = request::Arguments::take(&mut given)?;
        arguments.request.curl = pasted;
        let request::SendRequest { spec, delivery } = Action::new(name, arguments)?;
        Ok(if delivery.filters.any() { Self::Filter(spec, delivery) } else { Self::Stream(spec) })
    }
}
