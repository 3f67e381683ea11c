//! From a spec to a request: looks its profile up, and fills in its caller's defaults.

use std::sync::Arc;

use http::header;
use percent_encoding::percent_decode_str;
use url::Url;

use super::content::read_data;
use super::{Call, Content, RequestSpec, Target};
use crate::error::Result;
use crate::fetch::{ProfileRules, Purpose, Request, Timeout, TimeoutKind, basic, check_url};
use crate::history::Label;
use crate::profile::Profile;

/// A request whose body is yet to be opened.
pub(super) struct Prepared {
    pub request: Request,
    pub content: Content,
    pub profile: Option<Arc<Profile>>,
}

/// How people will see the request. It fails if the request has nowhere to go.
pub async fn label(call: &Call, spec: &RequestSpec) -> Result<Label> {
    Ok(Label::of_request(spec.method.as_str(), &url_of(call, spec).await?))
}

/// Without its `query`.
pub async fn url_of(call: &Call, spec: &RequestSpec) -> Result<Url> {
    Ok(locate(call, spec.target.clone()).await?.url)
}

/// A request that cannot be made writes nothing.
pub async fn is_write(call: &Call, spec: &RequestSpec) -> bool {
    prepare(call, spec.clone()).await.is_ok_and(|prepared| prepared.request.is_write())
}

pub(super) async fn prepare(call: &Call, spec: RequestSpec) -> Result<Prepared> {
    let policy = call.policy();
    let Place { mut url, rules, profile } = locate(call, spec.target).await?;
    let profile = if spec.purpose != Purpose::Anonymous { profile } else { None };
    let may_echo_secrets = may_echo_secrets(call, &url, spec.session.is_some()).await;
    for pairs in spec.query {
        add_to_query(&mut url, &String::from_utf8_lossy(&read_data(call, pairs).await?));
    }
    check_url(&url)?;

    let timeout = match spec.timeout {
        Some(limit) => Timeout { kind: TimeoutKind::Whole, limit, ..policy.timeout },
        None => policy.timeout,
    };
    let follows_redirects = spec.follow_redirects.unwrap_or(policy.follows_redirects);
    let mut request = Request {
        purpose: spec.purpose,
        headers: spec.headers,
        session: spec.session,
        own_jar: spec.own_jar,
        must_only_read: spec.must_only_read,
        is_traced: spec.is_traced,
        rules,
        may_echo_secrets,
        max_redirects: follows_redirects.then_some(spec.max_redirects.unwrap_or(policy.max_redirects)),
        retry: spec.retry,
        skip_verification: spec.skip_verification,
        http1_only: spec.http1_only,
        decode: spec.decode.unwrap_or(policy.decodes),
        ..Request::new(spec.method, url, timeout)
    };
    move_account_to_header(&mut request);
    Ok(Prepared { request, content: spec.content, profile })
}

/// Any server may, as soon as there is a profile: by a redirect or under another name, it can be the profile's own.
async fn may_echo_secrets(call: &Call, url: &Url, has_session: bool) -> bool {
    if !call.profiles().exist() {
        return false;
    }
    if has_session {
        Box::pin(call.profiles().read_secrets_for(url, call.sender().settings())).await;
    }
    // A range's margin depends on the secrets, so they must be known before it is sent.
    call.redactor().await;
    true
}

struct Place {
    url: Url,
    rules: Option<Arc<ProfileRules>>,
    /// The one whose credentials go there.
    profile: Option<Arc<Profile>>,
}

async fn locate(call: &Call, target: Target) -> Result<Place> {
    let look_up = async |name: &str| {
        let profile = call.profile(name)?;
        Result::Ok((profile.rules(call.sender().settings()).await?, Some(profile)))
    };
    Ok(match target {
        Target::Url(url) => Place { url, rules: None, profile: None },
        Target::InProfile { profile, path } => {
            let (rules, profile) = look_up(&profile).await?;
            Place { url: rules.url(&path)?, rules: Some(rules), profile }
        }
        Target::AtOriginOf { profile, url } => {
            let (rules, profile) = look_up(&profile).await?;
            let rules = rules.for_whole_origin();
            rules.check_covers(&url)?;
            Place { url, rules: Some(Arc::new(rules)), profile }
        }
        Target::Trusted { profile, url } => match look_up(&profile).await? {
            (rules, profile) if rules.covers(&url) => Place { url, rules: Some(rules), profile },
            (rules, _) => Place { rules: Some(Arc::new(rules.trusting_only(&url))), url, profile: None },
        },
    })
}

fn add_to_query(url: &mut Url, pairs: &str) {
    let query = match url.query() {
        Some(own) if !own.is_empty() => format!("{own}&{pairs}"),
        _ => pairs.to_owned(),
    };
    url.set_query(Some(&query));
}

/// Takes `user:password@` out of the URL, so that no result shows it.
fn move_account_to_header(Request { url, headers, .. }: &mut Request) {
    if url.username().is_empty() && url.password().is_none() {
        return;
    }
    let account = format!("{}:{}", url.username(), url.password().unwrap_or(""));
    headers.entry(header::AUTHORIZATION).or_insert(basic(percent_decode_str(&account).collect::<Vec<_>>()));
    let _ = url.set_username("");
    let _ = url.set_password(None);
}
