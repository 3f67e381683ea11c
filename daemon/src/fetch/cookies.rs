//! A request's dealings with its session's jar.

use http::{HeaderMap, HeaderValue, header};

use super::{Request, Response, Sender};
use crate::actors::{CookieJarId, Jar};
use crate::clock;
use crate::error::{Because, Kind, Result};

#[derive(Default)]
pub struct SessionCookies {
    /// The jar that the first hop found.
    jar: Option<CookieJarId>,
}

/// A jar that no other call shares.
pub type OwnJar = parking_lot::Mutex<Jar>;

/// What a session has for one URL.
pub struct HopCookies(pub(super) Option<HeaderValue>);

impl SessionCookies {
    pub async fn for_hop(&mut self, sender: &Sender, request: &Request) -> Result<HopCookies> {
        let Some(session) = self.session_id().or(request.session.as_deref()) else {
            return Ok(HopCookies(
                request.own_jar.as_ref().and_then(|jar| jar.lock().header_for(&request.url, clock::now())),
            ));
        };
        let found = sender.sessions().cookies_for(sender.scope(), session.to_owned(), request.url.clone()).await?;
        self.jar.get_or_insert(found.jar);
        Ok(HopCookies(found.header))
    }

    pub(super) fn session_id(&self) -> Option<&str> {
        self.jar.as_ref().map(|jar| jar.session.as_str())
    }

    /// Returns once the response's cookies are on disk.
    pub(super) async fn keep(&self, sender: &Sender, request: &Request, response: &Response) -> Result<()> {
        let url = &request.url;
        if let Some(jar) = &request.own_jar {
            for header in response.headers.get_all(header::SET_COOKIE) {
                jar.lock().receive(url, header.as_bytes(), clock::now());
            }
        }
        let Some(jar) = &self.jar else { return Ok(()) };
        let set_cookies: Vec<_> = response.headers.get_all(header::SET_COOKIE).iter().cloned().collect();
        if set_cookies.is_empty() {
            return Ok(());
        }
        sender.sessions().receive(jar.clone(), url.clone(), set_cookies).await.map_err(|error| {
            let status = response.status.as_u16();
            let problem = format!("the server answered {status}, but its cookie was not saved: {error}");
            Kind::File.because(problem).with_status(status)
        })
    }
}

impl HopCookies {
    /// Puts them after any that the caller wrote.
    pub fn add_to(self, headers: &mut HeaderMap) {
        let Some(ours) = self.0 else { return };
        let all: Vec<_> = headers.get_all(header::COOKIE).iter().chain([&ours]).map(HeaderValue::as_bytes).collect();
        let joined = HeaderValue::from_bytes(&all.join(&b"; "[..])).unwrap_or(ours);
        headers.insert(header::COOKIE, joined);
    }
}
