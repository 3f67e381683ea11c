//! `http_api`, hints, and `add` and `remove`.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

const TOKEN: &str = "pet-token-0123456789";
const PETS: &str = r##"
openapi: 3.0.0
info: {title: Pet shop}
servers: [{url: /v1}]
paths:
  /me: {get: {summary: Get the authenticated user}}
  /pets:
    get: {summary: List pets, parameters: [{name: per_page, in: query, schema: {type: integer}}]}
    post:
      summary: Create a pet
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  /pets/{id}:
    delete: {summary: Delete a pet}
    put: {requestBody: {content: {application/json: {schema: {$ref: "file:///etc/passwd"}}}}}
components:
  schemas:
    Pet: {required: [name], properties: {name: {type: string}, mother: {$ref: "#/components/schemas/Pet"}}}
"##;

fn shop() -> Server {
    Server::new(|request| match (request.line().as_str(), request.header("authorization")) {
        ("GET /openapi.yaml" | "GET /v1/private.yaml", _) => Reply::of("application/yaml", PETS),
        ("GET /v1/me", Some(sent)) if sent.ends_with(TOKEN) => Reply::text("you"),
        ("GET /v1/me", _) => Reply::status(401),
        ("POST /v1/pets", _) => Reply::status(422),
        _ => Reply::status(404),
    })
}

fn with_profile(server: &Server, more: &str) -> Home {
    let home = Home::guarded();
    home.configure(format!("[profile.shop]\nbase_url = '{}'\nbearer = '{TOKEN}'\n{more}", server.url("/v1")));
    home
}

fn ask(agent: &mut Agent, more: Value) -> Outcome {
    agent.call_tool("http_api", merged(&json!({ "profile": "shop" }), more))
}

#[test]
fn an_operation_is_found_and_described_and_an_error_gets_a_hint() {
    let server = shop();
    let home = with_profile(&server, &format!("openapi = '{}'\ndescription = 'Pets'", server.url("/openapi.yaml")));
    let mut agent = home.agent();
    let hint =
        |agent: &mut Agent, call: Value| agent.call(merged(&json!({ "profile": "shop" }), call))["hint"].to_string();
    assert!(hint(&mut agent, json!({ "url": "/pet" })).contains("Nearest: `GET /pets`"));
    assert!(
        hint(&mut agent, json!({ "action": "post", "url": "/pets", "json": { "names": 1 } })).contains("takes `name`")
    );
    assert!(ask(&mut agent, json!({})).body().starts_with("Pet shop: 5 operations"));
    let found = ask(&mut agent, json!({ "search": "get rid of a pet", "limit": 1 }));
    assert_eq!(found.text, "{\"status\":200}\nDELETE /pets/{id} Delete a pet");
    assert!(ask(&mut agent, json!({ "operation": "post /pets" })).body().contains("Required:\n body name: string"));
    assert!(ask(&mut agent, json!({ "operation": "PUT /pets/7" })).body().contains("external("));
    ask(&mut agent, json!({ "operation": "POST /pest" })).fails("not_found", "POST /pets");
    agent.call_tool("http_api", json!({})).fails("invalid_argument", "one of: shop");
    let listed = agent.ok(json!({ "action": "profile_list" }))["profiles"][0].take();
    assert_eq!((&listed["api"], &listed["description"]), (&json!("openapi"), &json!("Pets")));

    let of_document = server.requests().into_iter().filter(|request| request.target == "/openapi.yaml");
    assert_eq!(of_document.map(|request| request.header("authorization").is_some()).max(), Some(false));
    let by_url = json!({ "url": server.url("/openapi.yaml") });
    assert!(
        home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1")]).call_tool("http_api", by_url.clone()).body().contains("/v1")
    );
    agent.call_tool("http_api", by_url).fails("blocked", "");
}

#[test]
fn a_document_under_base_url_gets_the_credential_and_hides_what_the_profile_forbids() {
    let server = shop();
    let home = with_profile(&server, &format!("openapi = '{}'\nmethods = ['POST']", server.url("/v1/private.yaml")));
    assert_eq!(ask(&mut home.agent(), json!({ "search": "delete a pet" })).body(), "POST /pets Create a pet");
    assert!(server.last().header("authorization").is_some());
}

#[test]
fn the_index_survives_a_restart_and_follows_changes() {
    let is_down = Arc::new(AtomicBool::new(false));
    let down = Arc::clone(&is_down);
    let server = Server::new(move |request| match request.header("if-none-match") {
        _ if down.load(Ordering::Relaxed) => Reply::status(503),
        Some(_) if request.number == 1 => Reply::status(304),
        Some(_) => Reply::text(PETS.replace("Pet shop", "Zoo")),
        None => Reply::text(PETS).header("etag", "\"1\""),
    });
    let home = with_profile(&server, &format!("openapi = '{}'", server.url("/doc")));
    let after_restart = || {
        home.run(&["stop"]);
        ask(&mut home.agent(), json!({}))
    };
    assert!(after_restart().body().starts_with("Pet shop"));
    assert!(after_restart().body().starts_with("Pet shop"));
    assert!(after_restart().body().starts_with("Zoo"));
    is_down.store(true, Ordering::Relaxed);
    assert!(after_restart().warns("earlier copy")["body"].as_str().unwrap().starts_with("Zoo"));

    let file = home.write("pets.yaml", format!("\u{feff}{}", PETS.replace('\n', "\r\n")));
    let home = with_profile(&server, &format!("openapi = '{}'", file.display()));
    let mut agent = home.agent();
    assert!(ask(&mut agent, json!({})).body().starts_with("Pet shop"));
    fs::write(&file, PETS.replace("Pet shop", "Farm")).unwrap();
    assert!(ask(&mut agent, json!({})).body().starts_with("Farm"));
}

#[test]
fn a_graphql_schema_gives_its_root_fields() {
    let home = Home::new();
    let schema = "type Query { pets: Pets }\ntype Pets { edges: [Edge!]! }\ntype Edge { node: Pet! }\ntype Pet { weight: Int }\ntype Mutation { addPet(name: String!, age: Int): ID }";
    let file = home.write("schema.graphql", schema);
    home.configure(format!("[profile.shop]\nbase_url = 'http://127.0.0.1:9'\ngraphql = '{}'", file.display()));
    let mut agent = home.agent();
    assert!(ask(&mut agent, json!({ "search": "create a pet" })).body().starts_with("mutation addPet"));
    assert!(ask(&mut agent, json!({ "operation": "pets" })).body().contains("weight"));
    assert!(ask(&mut agent, json!({ "operation": "addPet" })).body().contains("name: String!"));
}

#[test]
fn add_finds_the_document_and_tries_the_secret_and_remove_undoes_it() {
    let (server, home) = (shop(), Home::guarded());
    let before = "# mine\r\n[defaults]\r\ntimeout = 9000 # slow\r\n";
    home.configure(before);
    let config = || fs::read_to_string(home.state.join("config.toml")).unwrap();
    let add = |secret: &str| home.run_with_input(&["add", "shop", &server.url("/v1"), "--bearer"], secret);
    assert!(!add("\n").status.success() && config() == before);

    let said = stdout(add(&format!("\u{feff}{TOKEN}\r\n")));
    assert!(said.contains("Pet shop") && said.contains("credential works"), "{said}");
    assert!(config().starts_with(before) && config().contains("/openapi.yaml") && !config().contains(TOKEN));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&home.state.join("shop.secret").metadata().unwrap()) & 0o777,
        0o600
    );
    let with_secret = server.requests().into_iter().filter(|request| request.header("authorization").is_some());
    assert_eq!(with_secret.map(|request| request.target.starts_with("/v1")).min(), Some(true));
    assert_eq!(home.agent().call(json!({ "profile": "shop", "url": "/me" })).body(), "you");
    assert!(!add("another-secret").status.success());

    stdout(home.run(&["remove", "shop"]));
    assert!(config() == before && !home.state.join("shop.secret").exists(), "{:?}", config());
    assert!(String::from_utf8_lossy(&add("wrong-secret").stderr).contains("refused the credential"));
}

#[test]
fn add_and_remove_leave_other_comments_where_they_were() {
    let (server, home) = (Server::plain(), Home::guarded());
    let profile = |name: &str| format!("[profile.{name}]\nbase_url = '{}'\n", server.url("/"));
    let config = || fs::read_to_string(home.state.join("config.toml")).unwrap();
    let top = "[defaults]\n# deny = ['DELETE *']\n";
    let rest = format!("\n{}# methods = ['GET']\n", profile("b"));
    home.configure(format!("{top}\n# About a\n{}[profile.a.bearer]\nfile = \"a.secret\"\n{rest}", profile("a")));
    fs::write(home.state.join("a.secret"), TOKEN).unwrap();
    stdout(home.run(&["remove", "a"]));
    assert_eq!(config(), format!("{top}{rest}"));
    assert!(!home.state.join("a.secret").exists());

    stdout(home.run(&["add", "c", &server.url("/")]));
    assert!(config().starts_with(&format!("{top}{rest}\n[profile.c]")), "{}", config());
    stdout(home.run(&["remove", "c"]));
    assert_eq!(config(), format!("{top}{rest}"));
}

#[test]
fn a_reference_keeps_what_is_said_beside_and_behind_it() {
    let to = |name: &str| json!({ "$ref": format!("#/$defs/{name}") });
    let either = json!({ "properties": { "x": {} }, "oneOf": [{ "required": ["card"] }, { "required": ["iban"] }] });
    let fields = json!({
        "id": to("Id"), "days": to("Days"), "kind": merged(&to("Kind"), json!({ "enum": ["cat"] })),
        "size": { "allOf": [{ "type": "string" }], "enum": ["s", "m"] }, "pay": either,
    });
    let schema = json!({ "required": ["id", "kind", "size", "pay"], "properties": fields });
    let document = json!({
        "openapi": "3.1.0",
        "paths": { "/pets": { "post": { "requestBody": { "content": { "application/json": { "schema": schema } } } } } },
        "$defs": { "Id": { "type": "integer", "readOnly": true }, "Days": { "default": 30 }, "Kind": { "enum": ["cat", "dog"] } },
    });
    let server = Server::serving("application/json", document.to_string());
    let asked = json!({ "url": server.url("/"), "operation": "POST /pets" });
    let shown = Home::new().agent().call_tool("http_api", asked).body();
    assert!(["\"cat\"", "\"s\"|\"m\"", "= 30", "& one of …"].iter().all(|it| shown.contains(it)), "{shown}");
    assert!(!shown.contains("dog") && !shown.contains(" id"), "{shown}");
}

#[test]
fn every_part_of_an_all_of_counts() {
    let needs = |name: &str| json!({ "required": [name], "properties": { name: { "type": "string" } } });
    let base = json!({
        "properties": {
            "home": needs("city"), "rooms": { "items": needs("size") }, "kind": { "enum": ["flat"] },
            "since": { "type": "string", "format": "date", "default": "today" }, "pay": { "type": "object" },
            "owner": needs("id"),
        },
        "required": ["home", "rooms"],
        "oneOf": [needs("email"), needs("phone")],
    });
    let more = json!({
        "properties": {
            "home": needs("street"), "rooms": { "items": needs("floor") }, "kind": { "type": "string" },
            "since": { "type": "string" }, "pay": { "oneOf": [needs("card"), needs("iban")] },
            "owner": { "$ref": "#/$defs/Owner" },
        },
        "oneOf": [needs("rent"), needs("price")],
    });
    let body = json!({ "content": { "application/json": { "schema": { "allOf": [base, more] } } } });
    let operation = json!({ "requestBody": body, "responses": { "200": body } });
    let document =
        json!({ "openapi": "3.1.0", "paths": { "/ads": { "post": operation } }, "$defs": { "Owner": needs("name") } });
    let (server, home) = (Server::serving("application/json", document.to_string()), Home::new());
    let mut agent = home.agent();
    let mut describe =
        |it: &str| agent.call_tool("http_api", json!({ "url": server.url("/"), "operation": it })).body();
    let shown = describe("POST /ads");
    for line in [
        "home: {city*:string, street*:string}",
        "rooms: [{size*:string, floor*:string}]",
        "kind: \"flat\"",
        "owner:Owner",
        "since: date = \"today\"",
        "pay: {card*:string}|{iban*:string}",
        "one of:\n  1: {email*:string}\n  2: {phone*:string}\n body, one of:\n  3: {rent*:string}",
    ] {
        assert!(shown.contains(line), "{line}: {shown}");
    }
    assert!(describe("POST /ads > body > 4").contains("price*"));
    assert!(describe("POST /ads > body > rooms").contains(" size*: string\n floor*: string"));
}

#[test]
fn add_knows_graphql_and_mcp() {
    let server = Server::new(|request| match request.line().as_str() {
        "POST /graphql" => Reply::json(200, json!({ "data": { "__typename": "Query" } })),
        "POST /mcp" if request.text().contains("initialize") => {
            Reply::json(200, json!({ "jsonrpc": "2.0", "id": 1, "result": { "protocolVersion": "2025-11-25" } }))
        }
        _ => Reply::of("text/html", "<p>Any page"),
    });
    let home = Home::guarded();
    for name in ["graphql", "mcp", "none"] {
        stdout(home.run(&["add", name, &server.url(&format!("/{name}"))]));
    }
    let kinds: Vec<_> = home.json("profiles").as_array().unwrap().iter().map(|it| it["api"].clone()).collect();
    assert_eq!(kinds, [json!("graphql"), json!("mcp"), json!(null)]);
}

also_over_http2!(an_operation_is_found_and_described_and_an_error_gets_a_hint);
