//! Where a redirect leads, and with which method.

use http::{Method, StatusCode, header};
use percent_encoding::{CONTROLS, percent_encode};
use url::Url;

use super::{Request, Response, check_url};
use crate::error::{Because, Kind, Result, quote_start};

/// The next hop's URL, if the response is a redirect to follow. `followed` counts those before it.
pub fn target(request: &Request, response: &Response, followed: usize) -> Result<Option<Url>> {
    let (Some(most), Some(location)) = (request.max_redirects, written_location(response)) else { return Ok(None) };
    if followed >= most {
        return Err(Kind::TooManyRedirects.because(format!(
            "still redirected after {most} hops; raise `max_redirects`, or use a `session` if the site needs cookies"
        )));
    }

    let Some(mut next) = request.url.join(&location).ok().filter(|url| check_url(url).is_ok()) else {
        let scheme = quote_start(location.split([':', '/']).next().unwrap_or_default());
        return Err(Kind::Protocol.because(format!(
            "the server redirected to something that is no http or https URL (`{scheme}:…`); \
             set `follow_redirects: false` to see it"
        )));
    };
    let _ = next.set_username("");
    let _ = next.set_password(None);
    if next.fragment().is_none() {
        next.set_fragment(request.url.fragment());
    }
    Ok(Some(next))
}

/// Where the response leads, whether or not that is to be followed.
pub fn location(request: &Request, response: &Response) -> Option<Url> {
    request.url.join(&written_location(response)?).ok()
}

fn written_location(response: &Response) -> Option<String> {
    let is_redirect = matches!(response.status.as_u16(), 301 | 302 | 303 | 307 | 308);
    let location = response.headers.get(header::LOCATION).filter(|location| is_redirect && !location.is_empty())?;
    // Servers send raw bytes here, in any encoding; escaping them hands back the same bytes.
    Some(percent_encode(location.as_bytes(), CONTROLS).to_string())
}

pub fn becomes_get(status: StatusCode, method: &Method) -> bool {
    match status {
        StatusCode::SEE_OTHER => method != Method::HEAD,
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => method == Method::POST,
        _ => false,
    }
}
