//! `as_curl`: a request written as a command, and not sent.

use serde::Serialize;

use super::Action;
use crate::call::{self, RequestSpec, Shell};
use crate::error::{Result, invalid};
use crate::reply::Output;
use crate::tool::arguments::{Choice, arguments};
use crate::tool::definition::Context;
use crate::tool::errand_arguments::ErrandArguments;

arguments! {
    pub struct Arguments {
        errand: ErrandArguments,
        /// as_curl: default bash
        shell: Option<Shell>,
    }
}

impl Choice for Shell {
    const CHOICES: &[(&str, Self)] = &Self::NAMES;
}

pub struct AsCurl {
    spec: RequestSpec,
    shell: Shell,
}

#[derive(Serialize)]
struct Report {
    command: String,
    shell: &'static str,
}

impl Action for AsCurl {
    const NAMES: &[(&str, ())] = &[("as_curl", ())];
    type Variant = ();
    type Arguments = Arguments;

    fn new((): (), arguments: Arguments) -> Result<Self> {
        if let Some(name) = arguments.errand.compound() {
            return Err(invalid(format!("`as_curl` writes one request, so it takes no `{name}`")));
        }
        let (request, is_websocket) = arguments.errand.request.into_template(None, false)?.request(None)?;
        if is_websocket {
            return Err(invalid("`as_curl` cannot write a WebSocket's conversation"));
        }
        Ok(Self { spec: request.spec, shell: arguments.shell.unwrap_or(Shell::Bash) })
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        let (command, was_redacted) = call::as_curl(&context.call, self.spec, self.shell).await?;
        Ok(Output::new(&Report { command, shell: self.shell.name() }).marked_redacted(was_redacted))
    }
}
