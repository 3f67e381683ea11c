use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use url::Url;

use super::{Api, Attempt, Lens};
use crate::fuzz::seeded;

const OPEN: Lens<'static> = Lens { base_url: None, allows: &allow_all };

const SDL: &str = r#"
    type Query { "The pet with this id." pet(id: ID!): Pet }
    type Pet { name: String!, friends(first: Int = 10): [Pet!]! }
    enum Kind { CAT DOG }
    input NewPet { kind: Kind, name: String! }
    extend type Mutation { createPet(input: NewPet!): Pet }
"#;

fn allow_all(_: &str, _: &str) -> bool {
    true
}

fn shop() -> Value {
    let pet = json!({"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Pet"}}}});
    let id = json!({"name": "id", "in": "path", "schema": {"type": "integer"}});
    let properties = json!({
        "kind": {"enum": ["cat", "dog"]},
        "name": {"type": "string"},
        "mother": {"$ref": "#/components/schemas/Pet"},
        "owner": {"$ref": "people.json#/Person"},
    });
    json!({
        "openapi": "3.0.0",
        "servers": [{"url": "https://shop.example/{version}", "variables": {"version": {"default": "v1"}}}],
        "paths": {
            "/pets": {
                "get": {"summary": "List pets"},
                "post": {"summary": "Create a pet", "operationId": "createPet", "requestBody": pet},
            },
            "/pets/{id}": {
                "parameters": [id],
                "get": {"summary": "Get a pet", "responses": {"200": pet}},
                "delete": {"summary": "Delete a pet"},
            },
            "/pets/{id}/photos": {"delete": {"summary": "Delete a pet's photos"}},
            "/user": {"get": {"summary": "Get the authenticated user"}},
        },
        "components": {"schemas": {"Pet": {"required": ["name"], "properties": properties}}},
    })
}

fn shop_api() -> Api {
    // By way of JSON, as the daemon gets it.
    let stored = serde_json::to_string(&Api::from_openapi(&shop()).unwrap()).unwrap();
    serde_json::from_str(&stored).unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn everyday_words_find_the_operation() {
    let api = shop_api();
    assert_eq!(api.search(&OPEN, "get rid of a pet", 1), "DELETE /pets/{id} Delete a pet");
    assert_eq!(api.search(&OPEN, "what pets are there", 1), "GET /pets List pets");
    assert_eq!(api.search(&OPEN, "register a pet", 1), "POST /pets Create a pet");
    assert_has(&api.search(&OPEN, "who is logged in", 1), "GET /user ");
}

#[test]
fn paths_are_relative_to_the_base_url() {
    let api = shop_api();
    for (base_url, path) in [
        ("https://shop.example/v1", "/pets/{id}"),
        ("https://shop.example", "/v1/pets/{id}"),
        ("https://shop.example/v1/pets/", "/{id}"),
        ("https://shop.example/v1/pets/7", "/"),
        ("https://proxy.example/shop/v1", "/pets/{id}"),
        ("https://other.example/api", "/pets/{id}"),
    ] {
        let base_url = Url::parse(base_url).unwrap();
        let lens = Lens { base_url: Some(&base_url), ..OPEN };
        assert_eq!(api.search(&lens, "delete a pet", 1), format!("DELETE {path} Delete a pet"));
    }
}

#[test]
fn what_is_forbidden_is_left_out() {
    let lens = Lens { base_url: None, allows: &|method, _| method == "GET" };
    assert!(!shop_api().search(&lens, "delete a pet", 5).contains("DELETE"));
    assert!(shop_api().describe(&lens, "createPet").is_err());
}

#[test]
fn an_operation_is_described_by_any_of_its_names() {
    let api = shop_api();
    let text = api.describe(&OPEN, "createPet").unwrap();
    assert_has(&text, "Required:\n body name: string\nOptional:\n body kind: \"cat\"|\"dog\"");
    assert_has(&text, "external(people.json#/Person)");
    assert_has(&api.describe(&OPEN, "get /pets/7").unwrap(), "GET /pets/{id} Get a pet");
    assert_has(&api.describe(&OPEN, "POST /pets > body > mother > mother").unwrap(), " name*: string");
    assert_has(&api.describe(&OPEN, "Pet").unwrap(), " mother: Pet");
    assert_has(&api.describe(&OPEN, "GET /pet/7").unwrap_err(), "nearest: `GET /pets/{id}`");
}

#[test]
fn a_long_list_goes_on_at_the_address_that_it_names() {
    let parameters: Vec<_> = (0..900).map(|n| json!({"name": format!("p{n}"), "in": "formData"})).collect();
    let api = Api::from_openapi(&json!({"swagger": "2.0", "paths": {"/a": {"post": {"parameters": parameters}}}}));
    let api = api.unwrap();
    let mut address = Some("POST /a".to_owned());
    let mut count = 0;
    while let Some(asked) = address {
        let text = api.describe(&OPEN, &asked).unwrap();
        assert!(text.len() <= 6000);
        count += text.matches("\n body p").count();
        address = text.split_once("more lines: `").map(|(_, rest)| rest.split('`').next().unwrap().to_owned());
    }
    assert_eq!(count, 900);
}

#[test]
fn hints_name_the_mend() {
    let hint = |method: &str, path: &str, body_names: &[String], status: u16| {
        shop_api().hint(&OPEN, &Attempt { method, path, query_names: &[], body_names, status }).unwrap()
    };
    assert_has(&hint("POST", "/pets", &[], 422), "the body needs `name`");
    assert_has(&hint("POST", "/pets", &["names".to_owned()], 400), "takes `name`, not `names`");
    assert_has(&hint("PUT", "/pets/7", &[], 405), "takes GET, DELETE, not PUT");
    assert_has(&hint("GET", "/pet", &[], 404), "Nearest: `GET /pets`");
}

#[test]
fn graphql_is_read_from_sdl() {
    let api = Api::from_graphql(SDL).unwrap();
    assert_eq!(api.search(&OPEN, "add a pet", 1), "mutation createPet");
    assert_has(&api.describe(&OPEN, "createPet").unwrap(), "input: NewPet! {name*:String!, kind:Kind CAT|DOG}");
    assert_has(&api.describe(&OPEN, "Pet.friends").unwrap(), "argument first: Int = 10");
    assert_has(&Api::from_graphql("type Query {\n a: }").unwrap_err(), "line 2");
}

#[test]
fn graphql_is_read_from_introspection() {
    let id = json!({"name": "id", "type": {"kind": "NON_NULL", "ofType": {"name": "ID"}}});
    let query = json!({"name": "Root", "fields": [{"name": "pet", "args": [id], "type": {"name": "String"}}]});
    let reply = json!({"data": {"__schema": {"queryType": {"name": "Root"}, "types": [query]}}});
    let api = Api::from_graphql(&reply.to_string()).unwrap();
    assert_has(&api.describe(&OPEN, "query pet").unwrap(), "Required:\n argument id: ID!\nReturns: String");
}

/// JSON made of the words that the reader looks for.
fn schema_like() -> impl Strategy<Value = Value> {
    let keys = vec!["$ref", "allOf", "oneOf", "properties", "items", "required", "enum", "type", "default", "name"];
    let words = vec!["#/components/schemas/Pet", "#/paths", "#", "x.json", "name", "string", "é\n{", ""];
    let leaf = prop_oneof![select(words).prop_map(Value::from), any::<bool>().prop_map(Value::from)];
    leaf.prop_recursive(5, 60, 5, move |inner| {
        let pairs = prop::collection::vec((select(keys.clone()), inner.clone()), 0..5);
        let object = pairs.prop_map(|pairs| Value::Object(pairs.into_iter().map(|(k, v)| (k.to_owned(), v)).collect()));
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::Array), object]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_schema_and_any_words_give_short_answers(schema in schema_like(), words in "[a-zA-Z /{}>.é]{0,30}") {
        let mut document = shop();
        document["components"]["schemas"]["Pet"] = schema;
        let api = Api::from_openapi(&document).unwrap();
        for address in ["POST /pets", "POST /pets > body", "GET /pets/1", "Pet"] {
            prop_assert!(api.describe(&OPEN, address).unwrap().len() <= 6000);
        }
        prop_assert!(api.describe(&OPEN, &words).unwrap_or_else(|miss| miss).len() <= 6000);
        prop_assert!(api.search(&OPEN, &words, 5).len() <= 800);
        let attempt = Attempt { method: "POST", path: &words, query_names: &[], body_names: &[], status: 400 };
        prop_assert!(api.hint(&OPEN, &attempt).is_some());
    }

    #[test]
    fn damaged_sdl_is_read_or_refused(cuts in prop::collection::vec(any::<Index>(), 0..4)) {
        let mut sdl = SDL.to_owned();
        for cut in cuts {
            sdl.remove(cut.index(sdl.len()));
        }
        if let Ok(api) = Api::from_graphql(&sdl) {
            prop_assert!(api.describe(&OPEN, "createPet").unwrap_or_else(|miss| miss).len() <= 6000);
        }
    }
}
