//! `submit`: a form is filled in and sent as a browser would.

use crate::support::*;

const PAGE: &str = r#"
<form id=search action="/find?old=1"><input name=q></form>
<form id=edit method=post action=save>
  <input type=hidden name=csrf value="t&1"> <input name=title value=Old> <input name=off value=x disabled>
  <select name=state><option value=1 selected>Draft<option value=2>Published</select>
  <label><input type=checkbox name=pin value=yes checked> Pinned</label>
  <textarea name=notes>a
b</textarea>
  <button name=go value=save>Save</button> <button id=drop name=go value=drop formaction=/drop>Delete</button>
</form>
<form id=upload method=post enctype=multipart/form-data><input type=file name=doc><input name=n value=1></form>"#;

fn site() -> Server {
    Server::new(|request| match request.line().as_str() {
        "GET /dir/edit" => Reply::of("text/html; charset=utf-8", PAGE).header("set-cookie", "csrf=c1; Path=/"),
        "POST /dir/save" => Reply::redirect(302, "/saved"),
        _ => Reply::of("text/html", "<p class=note>Done</p>"),
    })
}

#[test]
fn a_form_is_sent_with_its_own_values_its_cookies_and_our_changes() {
    let (server, home) = (site(), Home::new());
    let mut agent = home.agent();
    let page = server.url("/dir/edit");
    let call = json!({ "url": page, "submit": "#edit", "form": { "state": "published" } });
    assert_eq!(agent.call(merged(&call, json!({ "select": ".note", "format": "text" }))).body(), "Done");
    let [_, post, after] = &server.requests()[..] else { panic!("{:?}", server.lines()) };
    assert_eq!(post.text(), "csrf=t%261&title=Old&state=2&pin=yes&notes=a%0D%0Ab&go=save");
    assert_eq!((post.header("origin"), post.header("referer")), (Some(&*server.url("")), Some(&*page)));
    assert_eq!((post.header("cookie"), after.line().as_str()), (Some("csrf=c1"), "GET /saved"));

    agent.ok(json!({ "url": page, "submit": "#drop", "form": { "pin": false } }));
    assert_eq!(server.last().line(), "POST /drop");
    assert_eq!((server.last().field("go").as_deref(), server.last().field("pin")), (Some("drop"), None));
    agent.ok(json!({ "url": page, "submit": "#search", "form": { "q": "é &" } }));
    assert_eq!(server.last().line(), "GET /find?q=%C3%A9+%26");
    assert_eq!(agent.call(json!({ "url": page, "format": "forms", "jq": ".[1].fields.title" })).body(), "\"Old\"");
    agent.get(server.url("/later"));
    assert_eq!(server.last().header("cookie"), None);

    assert!(home.run(&["get", &page, "--submit", "#edit", "-d", "title=New"]).status.success());
    assert!(server.requests().iter().any(|request| request.field("title").as_deref() == Some("New")));
}

#[test]
fn a_form_takes_files() {
    let (server, home) = (site(), Home::new());
    let file = home.write("files/report.txt", "contents");
    let multipart = json!({ "doc": { "path": file } });
    let mut agent = home.agent();
    agent.ok(json!({ "url": server.url("/dir/edit"), "submit": "#upload", "multipart": multipart }));
    let sent = server.last().text();
    assert!(sent.contains("name=\"doc\"; filename=\"report.txt\"") && sent.contains("contents"), "{sent}");
    assert!(sent.contains("name=\"n\"\r\n\r\n1\r\n"), "{sent}");
}

#[test]
fn what_the_page_lacks_is_an_error_that_lists_what_it_has_and_nothing_is_sent() {
    let (server, home) = (site(), Home::new());
    home.configure(format!("[profile.reader]\nbase_url = '{}'\nmethods = ['GET']", server.url("")));
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/dir/edit"), "submit": "#edit" });
    for (more, words) in [
        (json!({ "form": { "titel": "x" } }), "title"),
        (json!({ "form": { "state": "Gone" } }), "Published"),
        (json!({ "submit": "#none" }), "form[id='edit']"),
        (json!({ "submit": "form" }), "form[id='search']"),
        (json!({ "profile": "reader" }), "allows only GET"),
    ] {
        let outcome = agent.call(merged(&call, more));
        assert!(outcome.failed && outcome["message"].as_str().unwrap().contains(words), "{}", outcome.text);
    }
    assert!(server.lines().iter().all(|line| line == "GET /dir/edit"));
}

also_over_http2!(a_form_is_sent_with_its_own_values_its_cookies_and_our_changes, a_form_takes_files);

#[test]
fn slurp_gives_jq_the_array_of_each_pages_forms() {
    let (echo, home) = (Server::echo(), Home::new());
    let filters = json!({ "format": "forms", "slurp": true, "jq": ".[0][0].method" });
    assert_eq!(home.agent().filter(&echo, "text/html", "<form method=post></form>", filters).body(), "\"POST\"");
}

#[test]
fn each_item_sees_the_changes_before_it_though_the_user_has_rules() {
    let saved = parking_lot::Mutex::new(["0".to_owned(), "0".to_owned()]);
    let server = Server::new(move |request| {
        if request.method == "POST" {
            *saved.lock() = ["a", "b"].map(|name| request.field(name).unwrap());
        }
        let [a, b] = &*saved.lock();
        Reply::of("text/html", format!("<form method=post><input name=a value={a}><input name=b value={b}></form>"))
    });
    let home = Home::new();
    home.configure("[defaults]\nconfirm = ['DELETE *']");
    let each = json!([{ "form": { "a": "1" } }, { "form": { "b": "2" } }]);
    home.agent().ok(json!({ "url": server.url("/"), "submit": "form", "each": each }));
    assert_eq!(server.last().text(), "a=1&b=2");
}

#[test]
fn a_disabled_first_button_hands_its_place_to_no_other() {
    let page = "<form method=post><select name=s><option>a<option>b</select><select name=s><option>a<option>b</select>\
        <button name=op value=save disabled>Save</button><button id=drop name=op value=drop>Delete</button></form>";
    let (server, home) = (Server::serving("text/html", page), Home::new());
    let mut agent = home.agent();
    let call = |selector| json!({ "url": server.url("/"), "submit": selector, "form": { "s": ["b", "a"] } });
    agent.call(call("form")).fails("filter", "first button is disabled");
    assert_eq!(server.lines(), ["GET /"]);
    agent.ok(call("#drop"));
    assert_eq!(server.last().text(), "s=b&s=a&op=drop");
}
