//! Turning one hop into the next.

use http::{HeaderMap, HeaderName, Method, StatusCode, header};
use percent_encoding::{CONTROLS, percent_encode};

use super::{Fetch, Payload, Request, Response, check_url};
use crate::error::{Kind, Result, excerpt};

impl Fetch {
    /// Makes the response's `Location` the current hop, if it is one to follow.
    pub(super) fn follow(&mut self, response: &Response) -> Result<bool> {
        let is_redirect = matches!(response.status.as_u16(), 301 | 302 | 303 | 307 | 308);
        let (true, Some(most), Some(location)) =
            (is_redirect, self.request.max_redirects, response.headers.get(header::LOCATION))
        else {
            return Ok(false);
        };
        if self.trail.redirects.len() >= most {
            return Err(Kind::TooManyRedirects.because(format!(
                "still redirected after {most} hops; raise `max_redirects`, or use a `session` if the site needs cookies"
            )));
        }
        // Servers send raw bytes here, in any encoding; escaping them hands back the same bytes.
        let location = percent_encode(location.as_bytes(), CONTROLS).to_string();
        let Some(mut next) = self.request.url.join(&location).ok().filter(|url| check_url(url).is_ok()) else {
            let scheme = excerpt(location.split(':').next().unwrap_or_default().split('/').next().unwrap_or_default());
            return Err(Kind::Protocol.because(format!(
                "the server redirected to something that is no http or https URL (`{scheme}:…`); \
                 set `follow_redirects: false` to see it"
            )));
        };
        let _ = (next.set_username(""), next.set_password(None));
        if next.fragment().is_none() {
            next.set_fragment(self.request.url.fragment());
        }

        let request = &mut self.request;
        let becomes_get = match response.status {
            StatusCode::SEE_OTHER => request.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            request.become_get();
        }
        request.move_to(next.clone());
        self.trail.redirects.push(next);
        (self.rested, self.is_first_hop) = (false, false);
        Ok(true)
    }

    /// Makes a listing's next page the current hop: a GET, with redirects of its own.
    pub fn turn_to(&mut self, url: url::Url) {
        self.request.become_get();
        self.request.move_to(url);
        self.trail.redirects.clear();
        (self.rested, self.is_first_hop) = (false, false);
    }
}

impl Request {
    fn become_get(&mut self) {
        (self.method, self.payload) = (Method::GET, Payload::default());
        keep_headers(&mut self.headers, |name| !name.as_str().starts_with("content-"));
    }

    /// Points the request at `url`, leaving behind what was meant only for where it was. What is
    /// dropped stays dropped, even if a later hop leads back.
    fn move_to(&mut self, url: url::Url) {
        if url.origin() != self.url.origin() {
            let has_body = !self.payload.0.is_empty();
            keep_headers(&mut self.headers, |name| match name.as_str() {
                "user-agent" | "range" => true,
                "content-type" => has_body,
                name => name.starts_with("accept"),
            });
        }
        self.credentials.take_if(|credentials| !credentials.reach.covers(&url));
        self.url = url;
    }
}

fn keep_headers(headers: &mut HeaderMap, keep: impl Fn(&HeaderName) -> bool) {
    let dropped: Vec<_> = headers.keys().filter(|name| !keep(name)).cloned().collect();
    for name in dropped {
        headers.remove(name);
    }
}
