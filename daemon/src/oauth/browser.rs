//! The authorization code flow with PKCE and a loopback redirect (RFC 7636, RFC 8252).

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use axum::Router;
use http::{StatusCode, Uri, header};
use oauth2::RedirectUrl;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::Url;

use super::discovery::is_same_issuer;
use super::{Grant, OAuthClient};
use crate::error::{Because, Kind, Result, quote_start};
use crate::guard;

const PATIENCE: Duration = Duration::from_secs(600);

/// Who must have sent the browser back (RFC 9207), lest one provider's code go to another.
pub struct ExpectedIssuer {
    pub url: Url,
    /// As its metadata spells it. MCP allows no other spelling.
    pub exact: Option<String>,
    pub always_names_itself: bool,
}

impl ExpectedIssuer {
    fn check(&self, stated: Option<&String>) -> Result<()> {
        let is_right =
            |stated: &String| self.exact.as_ref().map_or(is_same_issuer(stated, &self.url), |it| it == stated);
        let problem = match stated {
            Some(stated) if !is_right(stated) => format!("came from `{}`", quote_start(stated)),
            None if self.always_names_itself => "lacks the `iss` that the provider promises".to_owned(),
            _ => return Ok(()),
        };
        Err(Kind::Oauth
            .because(format!("the answer to the login {problem}, so it was not used; check the profile's `issuer`")))
    }
}

/// Where the person's browser comes back to.
pub struct Callback {
    listener: TcpListener,
    redirect: RedirectUrl,
}

impl Callback {
    pub async fn listen(written: Option<&RedirectUrl>) -> Result<Self> {
        listen(written).await.map(|(listener, redirect)| Self { listener, redirect })
    }

    pub fn redirect(&self) -> &str {
        self.redirect.as_str()
    }

    /// Has `show` send the person to `page`, and waits for their browser to bring back the code.
    pub async fn log_in(
        self,
        client: &OAuthClient,
        page: Url,
        issuer: Option<ExpectedIssuer>,
        show: impl FnOnce(&Url),
    ) -> Result<Grant> {
        let Self { listener, redirect } = self;
        let (url, state, verifier) = client.authorization_url(page, redirect.clone())?;
        let (arrived, mut arrivals) = mpsc::channel(1);
        let callback = async move |uri: Uri| {
            let query: HashMap<_, _> =
                url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes()).into_owned().collect();
            let (status, text) = match query.get("state") {
                Some(given) if given == state.secret() && arrived.try_send(query.clone()).is_ok() => {
                    (StatusCode::OK, "http-mcp has the provider's answer. You can close this tab.")
                }
                _ => (StatusCode::BAD_REQUEST, "This is not the login that http-mcp is waiting for."),
            };
            (status, [(header::CONNECTION, "close")], text)
        };
        show(&url);
        let query = tokio::select! {
            query = arrivals.recv() => query,
            _ = axum::serve(listener, Router::new().fallback(callback)).into_future() => None,
            () = tokio::time::sleep(PATIENCE) => None,
        };
        let mut query =
            query.ok_or_else(|| Kind::Timeout.because("nobody logged in within 10 minutes; run the command again"))?;
        if let Some(issuer) = issuer {
            issuer.check(query.get("iss"))?;
        }
        let Some(code) = query.remove("code") else {
            let said = ["error", "error_description"].map(|name| query.get(name).map_or("", String::as_str)).join(" ");
            return Err(Kind::Oauth.because(format!("the provider refused the login: {}", quote_start(&said))));
        };
        Ok(Grant::Code { code: code.into(), verifier, redirect })
    }
}

/// A redirect with no port gets a free one.
async fn listen(written: Option<&RedirectUrl>) -> Result<(TcpListener, RedirectUrl)> {
    let mut redirect =
        written.map_or_else(|| Url::parse("http://127.0.0.1/callback").expect("a valid URL"), |it| it.url().clone());
    if redirect.scheme() != "http" || !guard::is_loopback(&redirect) {
        return Err(Kind::Config.because("`redirect_uri` must be on loopback, such as http://127.0.0.1:8400/callback"));
    }
    let address = guard::literal_address(&redirect).unwrap_or(Ipv4Addr::LOCALHOST.into());
    let unusable = |error| {
        Kind::Config
            .because(format!("cannot listen for the login's redirect: {error}; free the port of `redirect_uri`"))
    };
    let listener = TcpListener::bind((address, redirect.port().unwrap_or(0))).await.map_err(unusable)?;
    if let Some(written) = written
        && redirect.port().is_some_and(|port| port > 0)
    {
        return Ok((listener, written.clone()));
    }
    let _ = redirect.set_port(Some(listener.local_addr().map_err(unusable)?.port()));
    Ok((listener, RedirectUrl::from_url(redirect)))
}
