//! Logging a profile in by its site's own form.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::Method;
use secrecy::ExposeSecret;

use super::submit::{FormValues, fill_form};
use crate::call::{Call, IntoMemory, RequestSpec, Target, USUAL_LIMIT, execute};
use crate::error::{Because, Kind, Result};
use crate::fetch::{OwnJar, Purpose};
use crate::filter::Filling;
use crate::profile::{FormSubmitter, LoginOrder, Submitted};

const MOST_REDIRECTS: usize = 10;

impl FormSubmitter for Call {
    fn submit<'a>(&'a self, order: LoginOrder<'a>) -> BoxFuture<'a, Result<Submitted>> {
        Box::pin(async move {
            let context = format!("This happened while profile `{}` was logging in", order.profile);
            log_in(self, order).await.map_err(|mut error| {
                // The caller's own request is not in doubt.
                if error.kind == Kind::OutcomeUnknown {
                    error.kind = error.details.cause.take().unwrap_or(Kind::Protocol);
                }
                error.add_sentence(context)
            })
        })
    }
}

async fn log_in(call: &Call, LoginOrder { profile, config, values }: LoginOrder<'_>) -> Result<Submitted> {
    let jar = Arc::<OwnJar>::default();
    let page = RequestSpec {
        purpose: Purpose::Login,
        own_jar: Some(Arc::clone(&jar)),
        follow_redirects: Some(true),
        max_redirects: Some(MOST_REDIRECTS),
        ..RequestSpec::new(Method::GET, Target::InProfile { profile: profile.into(), path: config.url.clone() })
    };
    let texts = values.iter().map(|(field, value)| (field.clone(), vec![value.expose_secret().to_owned()])).collect();
    let values = FormValues { texts, files: Vec::new() };
    let filled = fill_form(call, page, config.submit.clone(), &values).await?;
    if filled.method != Method::POST || !matches!(filled.target, Target::InProfile { .. }) {
        return Err(
            Kind::Blocked.because("a password goes only by POST and only under `base_url`, and this form would not")
        );
    }
    let answer = execute(call, filled, IntoMemory::at_most(USUAL_LIMIT)).await?;
    // Wherever a redirect leads, even to a missing page, the site has taken the form.
    match answer.document.status.filter(|_| answer.redirects.is_empty()) {
        Some(status @ (408 | 429 | 500..)) => {
            return Err(Kind::Protocol.because(format!("the server answered {status}")).with_status(status));
        }
        Some(400..) => return Ok(Submitted::Refused),
        _ => {}
    }
    let same_form = Filling { selector: config.submit.clone(), texts: values.texts, files: Vec::new() };
    if call.responses().fill_form(&answer.document, &same_form, call.allowance()).await.is_ok() {
        return Ok(Submitted::Refused);
    }
    Ok(Submitted::Accepted(std::mem::take(&mut jar.lock())))
}
