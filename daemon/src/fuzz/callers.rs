//! What callers and the person write.

use http::Method;
use serde_json::{Map, Value};
use url::Url;

use super::two_parts;
use crate::call;
use crate::config::{Rule, readings};
use crate::fetch::{Payload, Request, Segment, Timeout};
use crate::guard::{Guard, HostList};
use crate::tool::HTTP;
use crate::tool::actions::AnyAction;

pub const ARGUMENTS: &[u8] =
    br#"{"action":"post","url":"https://u:p@a.example/{}?q","headers":"{\"x\":1}","query":{"k":[1,true]},"json":"[1]",
    "retry":{"max":"2","on_status":[503]},"timeout":5e3,"each":["a",{"query":{"p":1}}],"response_headers":["etag"]}"#;
pub const CURL: &[u8] =
    br#"printf %s 'AA==' | base64 -d | curl -sXPUT "a.example/?x" -H $'a: \x41\u00e9' -u u:p --data-binary @- | jq -r ."#;
pub const RULE_AND_PATH: &[u8] = b"DELETE /repos/*/hooks\n/Repos/a/../%62;x/hooks/?_method=put&a[]=1";
pub const HOSTS: &[u8] = b"localhost:3000, *.corp.example,10.1.0.0/16,[::1]:80,::ffff:10.0.0.1";

pub fn arguments(input: &[u8]) {
    if let Ok(values) = serde_json::from_slice::<Map<String, Value>>(input) {
        check_call(values);
    }
}

pub fn curl(input: &[u8]) {
    check_call(Map::from_iter([("curl".into(), String::from_utf8_lossy(input).into())]));
}

/// A request that is accepted is to an http URL; a refusal has a reason.
fn check_call(values: Map<String, Value>) {
    match HTTP.given(values).and_then(AnyAction::parse) {
        Ok(action) => {
            if let Some(call::Target::Url(url)) =
                action.errand().and_then(crate::errand::Errand::first_request).map(|spec| &spec.target)
            {
                assert!(matches!(url.scheme(), "http" | "https"), "{url}");
            }
        }
        Err(error) => assert!(!error.message.is_empty()),
    }
}

/// No spelling slips past a rule for every path, and no body hides a request's own method.
pub fn rules(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (written, path) = two_parts(&text);
    let readings = readings(&format!("/{path}"));
    let everything = Rule::try_from("* *".to_owned()).unwrap();
    assert!(readings.iter().all(|reading| everything.covers_path(reading)));
    if let Ok(rule) = Rule::try_from(written.to_owned()) {
        let _ = (readings.iter().any(|reading| rule.covers_path(reading)), rule.covers_tool(path));
    }

    let mut url = Url::parse("http://a.example/").unwrap();
    url.set_query(Some(path));
    let mut request = Request::new(Method::POST, url, Timeout::whole(Default::default()));
    request.headers.insert("content-type", "multipart, json, urlencoded".parse().unwrap());
    request.payload = Payload::new(vec![Segment::Bytes(path.to_owned().into())]);
    assert!(request.methods().contains(&"POST".to_owned()));
}

/// No list opens a name that it does not mention.
pub fn hosts(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(allow) = text.parse::<HostList>() {
        let admitted =
            Guard { allow, ..Guard::default() }.admit(&"http://zq7.internal/".parse().unwrap(), false).is_ok();
        assert!(!admitted || text.to_lowercase().contains("internal") || !text.is_ascii() || text.contains('%'));
    }
}
