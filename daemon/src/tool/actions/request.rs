//! `request`, `get`, `post` and the other verbs: an errand whose result is shown.

use http::Method;

use super::Action;
use crate::config::MAX_BODY;
use crate::errand::{Ending, Errand, Presentation};
use crate::error::{Result, invalid};
use crate::reply::Output;
use crate::tool::arguments::{Limit, MaybeFiller, arguments};
use crate::tool::definition::Context;
use crate::tool::errand_arguments::ErrandArguments;

arguments! {
    pub struct Arguments {
        pub errand: ErrandArguments,
        /// Default 2 MiB; 64 MiB with a filter
        max_body_bytes: Option<Limit<MAX_BODY>>,
        /// Header names to return
        response_headers: Option<Vec<String>>,
        /// A line of JSON, then the raw body
        brief: Option<bool>,
        output_path: Option<MaybeFiller<String>>,
        sha256: Option<MaybeFiller<String>>,
    }
}

pub struct SendRequest(pub Errand);

impl Action for SendRequest {
    const NAMES: &[(&str, Option<Method>)] = &[
        ("request", None),
        ("get", Some(Method::GET)),
        ("post", Some(Method::POST)),
        ("put", Some(Method::PUT)),
        ("delete", Some(Method::DELETE)),
        ("patch", Some(Method::PATCH)),
        ("head", Some(Method::HEAD)),
    ];
    type Variant = Option<Method>;
    type Arguments = Arguments;

    fn new(verb: Option<Method>, arguments: Arguments) -> Result<Self> {
        // Ignoring these would look like a file that was saved.
        for (argument, value) in [("output_path", arguments.output_path), ("sha256", arguments.sha256)] {
            if value.and_then(MaybeFiller::unless_filler).is_some() {
                let name = verb.map_or("request".into(), |verb| verb.as_str().to_lowercase());
                return Err(invalid(format!("`{argument}` does not go with action `{name}`; use action `download`")));
            }
        }
        let presentation = Presentation {
            max_chars: arguments.errand.view.max_chars(),
            usual_max_chars: None,
            response_headers: arguments.response_headers,
            is_brief: arguments.brief,
        };

        let max_body = arguments.max_body_bytes.map(|Limit(bytes)| bytes);
        arguments.errand.into_errand(verb, max_body, Ending::Show(presentation)).map(Self)
    }

    fn perform(self, context: &Context) -> impl Future<Output = Result<Output>> {
        self.0.run(&context.call)
    }

    fn errand(&self) -> Option<&Errand> {
        Some(&self.0)
    }
}
