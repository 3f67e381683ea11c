//! Arguments as models send them, and settings as users write them.

use crate::support::*;

#[test]
fn stringified_values_send_the_same_request() {
    let (home, server) = (Home::new(), Server::plain());
    let mut agent = home.agent();
    let url = server.url("/");
    agent.ok(json!({ "action": "post", "url": url, "headers": { "x-a": "1" }, "json": { "a": 1 }, "timeout": 5000, "follow_redirects": false }));
    agent.ok(json!({ "action": "POST", "url": url, "headers": "{\"x-a\":1}", "json": "{\"a\":1}", "timeout": "5000", "follow_redirects": "False", "body": "", "bearer": null }));
    let [real, stringified] = &server.requests()[..] else { panic!() };
    assert_eq!((&real.headers, real.text()), (&stringified.headers, stringified.text()));
    assert_eq!((real.header("x-a"), real.header("content-type")), (Some("1"), Some("application/json")));
}

#[test]
fn each_kind_of_body_and_credential_is_sent_as_described() {
    let (home, server) = (Home::new(), Server::plain());
    let mut agent = home.agent();
    let cases = [
        (
            json!({ "json": { "z": 18_446_744_073_709_551_615u64, "a": "{\"b\": 1}" } }),
            r#"{"z":18446744073709551615,"a":"{\"b\": 1}"}"#,
            Some("application/json"),
        ),
        (json!({ "json": "[1.10, 1e400]" }), "[1.10, 1e400]", Some("application/json")),
        (json!({ "json": {} }), "{}", Some("application/json")),
        (
            json!({ "form": { "a": [1, "x y"], "b": true } }),
            "a=1&a=x+y&b=true",
            Some("application/x-www-form-urlencoded"),
        ),
        (json!({ "body": "é" }), "é", None),
        (json!({ "body_base64": "aGk" }), "hi", Some("application/octet-stream")),
        (json!({ "json": [1], "headers": { "Content-Type": "a/b", "content-length": 99 } }), "[1]", Some("a/b")),
    ];
    for (more, body, content_type) in cases {
        agent.ok(merged(&json!({ "method": "put", "url": server.url("/") }), more));
        assert_eq!((server.last().text().as_str(), server.last().header("content-type")), (body, content_type));
    }
    agent.ok(json!({ "url": server.url("/"), "json": {}, "form": {} }));
    assert_eq!((server.last().line().as_str(), server.last().text().as_str()), ("GET /", ""));
    agent.ok(json!({ "action": "delete", "url": server.url("/p?a=%7e"), "query": { "b": ["1", 2], "c": "&" }, "basic_auth": { "user": "u", "password": "p:q" } }));
    assert_eq!(
        (server.last().line().as_str(), server.last().header("authorization")),
        ("DELETE /p?a=%7e&b=1&b=2&c=%26", Some("Basic dTpwOnE="))
    );
    let result = agent.get(server.url("/").replace("//", "//u:p%3Aq@")).ok();
    assert_eq!(
        (&result["url"], server.last().header("authorization")),
        (&json!(server.url("/")), Some("Basic dTpwOnE="))
    );
}

#[test]
fn a_bad_argument_names_the_mend_and_sends_nothing() {
    let (home, server) = (Home::new(), Server::plain());
    let mut agent = home.agent();
    let cases = [
        (json!({ "header": { "a": "b" } }), "did you mean `headers`"),
        (json!({ "action": "dowload" }), "did you mean `download`"),
        (json!({ "retry": { "tries": 2 } }), "`retry.tries`"),
        (json!({ "body": "x" }), "a body needs a method"),
        (json!({ "action": "post", "body": "x", "json": { "a": 1 } }), "not both"),
        (json!({ "action": "post", "json": "{broken" }), "not valid JSON"),
        (json!({ "action": "get", "method": "POST" }), "both GET and POST"),
        (json!({ "headers": { "a": "b\r\nc: d" } }), "line break"),
        (json!({ "headers": { "a b": "c" } }), "not a header name"),
        (json!({ "bearer": "tök" }), "printable ASCII"),
        (json!({ "basic_auth": { "user": "a:b" } }), "colons"),
        (json!({ "timeout": -1 }), "whole number"),
        (json!({ "max_body_bytes": 1e30 }), "67108864"),
        (json!({ "output_path": "x" }), "use action `download`"),
        (json!({ "url": "file:///etc/hostname" }), "http:// or https://"),
        (json!({ "url": "example.com" }), "write it whole"),
    ];
    for (more, words) in cases {
        agent.call(merged(&json!({ "url": server.url("/") }), more)).fails("invalid_argument", words);
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_setting_comes_from_the_client_then_the_config_then_the_default() {
    let (home, server) = (Home::new(), Server::plain());
    let (mut own, mut plain) =
        (home.agent_with(&[("HTTP_USER_AGENT", "own")]), home.agent_with(&[("HTTP_USER_AGENT", "")]));
    let user_agent = |agent: &mut Agent| {
        agent.get(server.url("/")).ok();
        server.last().header("user-agent").unwrap().to_owned()
    };
    assert_eq!(user_agent(&mut plain), concat!("http-mcp/", env!("CARGO_PKG_VERSION")));
    home.configure("\u{feff}# as Notepad saves it\r\n[defaults]\r\nuser_agent = 'configured'");
    assert_eq!([user_agent(&mut own), user_agent(&mut plain)], ["own", "configured"]);
}

#[test]
fn a_bad_setting_names_the_variable_the_value_and_what_is_accepted() {
    let home = Home::new();
    for (name, accepted) in [
        ("HTTP_TIMEOUT", "whole number"),
        ("HTTP_ALLOW_PRIVATE", "true"),
        ("HTTP_ONLY_HOSTS", "localhost:3000"),
        ("HTTPS_PROXY", "a URL"),
    ] {
        let call = if name == "HTTPS_PROXY" {
            json!({ "url": "https://site.invalid/" })
        } else {
            json!({ "action": "session_list" })
        };
        let error = home.agent_with(&[(name, "so so/on")]).call(call).fails("config", accepted);
        assert!(error["message"].as_str().unwrap().contains(&format!("{name} is \"so so/on\"")), "{error}");
    }
}

also_over_http2! {
    stringified_values_send_the_same_request,
    each_kind_of_body_and_credential_is_sent_as_described,
}
