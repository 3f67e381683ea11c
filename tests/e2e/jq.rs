//! `jq` means what jq means. Each expected answer is that of jq 1.8, but for integers, which stay exact.

use std::cell::RefCell;

use proptest::prelude::*;

use crate::support::*;

/// A program, its input, and its outputs.
#[rustfmt::skip]
const ANSWERS: &[(&str, &str, &str)] = &[
    ("map(tonumber?)", r#"["1,234","2024-01-02"," 1","0x10","1e2"]"#, "[1E+2]"),
    ("del(.[0],.[1])", "[1,2,3,4]", "[3,4]"),
    ("[path(.[] // .b)]", "[null,2]", "[[1]]"),
    ("del(.[] | select(. < 3))", "[1,2,3,4]", "[3,4]"),
    ("del(.a)", r#"{"a":1,"b":2,"c":3}"#, r#"{"b":2,"c":3}"#),
    ("del(.x.y)", r#"{"a":1}"#, r#"{"a":1}"#),
    ("map({d:.d[:2]?})", r#"[{"d":null}]"#, r#"[{"d":null}]"#),
    (r#"gsub("\\W";"")"#, r#""Zürich""#, r#""Zürich""#),
    (r#""\(10/2)", .[length/2]"#, "[1,2,3,4]", "\"5\"\n3"),
    ("reduce .[] as $k ({}; .[$k].n += 1)", r#"["a"]"#, r#"{"a":{"n":1}}"#),
    (r#"test("^(?!.*rc)"), @base64d"#, r#""cWl4YmF6Cg""#, "true\n\"qixbaz\\n\""),
    (r#"[scan("(?<=v)\\d+")]"#, r#""v1 x2 v30""#, r#"["1","30"]"#),
    (".id", r#"{"p":"\ud83d","id":7}"#, "7"),
    ("[.[] + 1]", "[9007199254740993,1.5,18446744073709551615]", "[9007199254740994,2.5,18446744073709551616]"),
    ("[1,2] as [$a,$b] | [($a,$b) + (10,20)]", "null", "[11,12,21,22]"),
    (".[] |= empty", "[1,2,3]", "[]"),
    (".a[2] = 1", "{}", r#"{"a":[null,null,1]}"#),
    ("[nan, infinite]", "null", "[null,1.7976931348623157e+308]"),
    ("[5 % 3, -5 % 3, 5.9 % 2.1, 1 / 3]", "null", "[2,-2,1,0.3333333333333333]"),
    ("from_entries", r#"[{"Key":"a","Value":false},{"name":"b","value":[2]}]"#, r#"{"a":false,"b":[2]}"#),
    (r#"join(",")"#, r#"["x",null,1]"#, r#""x,,1""#),
    ("[tostream]", "[2]", "[[[0],2],[[0]]]"),
    (r#"with_entries(select(.key == "n"))"#, r#"{"a":1,"n":"x"}"#, r#"{"n":"x"}"#),
    ("group_by(.k) | map([.[0].k, length])", r#"[{"k":"b"},{"k":null},{"k":"b"}]"#, r#"[[null,1],["b",2]]"#),
    (r#"fromdate | . + 86400 | todate"#, r#""2024-02-28T12:00:00Z""#, r#""2024-02-29T12:00:00Z""#),
    (".[] as [$a] ?// $a | $a", "[[1],2]", "1\n2"),
];

#[test]
fn programs_answer_as_jq_does() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    for (program, input, expected) in ANSWERS {
        let outcome = agent.filter(&echo, "application/json", input, json!({ "jq": program }));
        assert_eq!(outcome["body"], *expected, "{program}: {}", outcome.text);
    }
}

#[test]
fn a_substitution_over_a_long_text_fits_in_memory() {
    let (home, echo) = (Home::new(), Server::echo());
    let words = json!("word ".repeat(20_000)).to_string();
    let outcome = home.agent().filter(&echo, "application/json", &words, json!({ "jq": r#"gsub(" ";"_")"# }));
    assert_eq!(outcome.body(), words.replace(' ', "_"));
}

#[test]
fn a_graphql_replys_errors_are_not_filtered_away() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    let reply = r#"{"data":{"user":null},"errors":[{"message":"Not allowed"}]}"#;
    let answered = agent.filter(&echo, "application/json", reply, json!({ "jq": ".data.user" })).ok();
    assert_eq!([&answered["body"], &answered["errors"]], [&json!("null"), &json!(["Not allowed"])]);
    let failed = agent.filter(&echo, "application/json", reply, json!({ "jq": ".data.user[]" }));
    assert_eq!(failed.fails("filter", "null")["errors"], json!(["Not allowed"]));
}

#[test]
fn any_json_comes_through_unchanged() {
    let (home, echo) = (Home::new(), Server::echo());
    let agent = RefCell::new(home.agent());
    let leaf = prop_oneof![
        any::<i64>().prop_map(Value::from),
        any::<Option<bool>>().prop_map(Value::from),
        "[a\"\\\\\n\u{1}é𝄞]{0,6}".prop_map(Value::from),
    ];
    let values = leaf.prop_recursive(4, 40, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec(("[a-c\"]{0,2}", inner), 0..5).prop_map(Value::from_iter),
        ]
    });
    let checked = seeded(100).run(&values, |value| {
        let pretty = serde_json::to_string_pretty(&value).unwrap();
        let program = json!({ "jq": "., (tojson | fromjson), fromstream(tostream)", "max_pages": 2 });
        let lines = agent.borrow_mut().filter(&echo, "application/json", &pretty, program).body();
        prop_assert_eq!(lines, [(); 3].map(|()| value.to_string()).join("\n"));
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn a_program_may_give_map_and_select_its_own_meanings() {
    let (echo, home) = (Server::echo(), Home::new());
    let jq = json!({ "jq": "map(select(. > 1)), (def map(f): 7; def g(select): select; map(.), g(8))" });
    assert_eq!(home.agent().filter(&echo, "application/json", "[1,2]", jq).body(), "[2]\n7\n8");
}
