"""Makes the sort of jq that models write, and untidy documents to run it on."""

import json
import random
import re
from typing import Any

NAMES = ["Ada", "bob", "Zürich West", "São Paulo", "Ελένη", "東京 タワー", 'say "hi", ok', "a\tb", " pad ", "", "🙂 x"]
VERSIONS = ["1.2.3", "v10.0.1", "2.0.0-rc1", "1,234", "42", "007", "3.5", "2024-01-02", "n/a"]
DATES = ["2024-01-02T03:04:05Z", "1999-12-31T23:59:59Z", "2024-02-29T12:00:00Z", "2031-07-04T00:00:00Z"]

# <symbol> stands for one of that symbol's lines. Strings, numbers, tags and tests are expressions over one item.
GRAMMAR = {
    "program": r"""
        <items> | map(<value>)
        <items> | map(<edit>)
        <items> | .[] | <value>
        <items> | .[] | select(<test>) | <object>
        <items> | <summary>
        <items> | <summary>
        <items> | .[<index>] | <edit> | <edit>
        <items> | map((<value>)?)
        <items> | map(try (<value>) catch "bad")
        <items> | .[] | [<scalar>, <scalar>, <scalar>] | <row>
        <whole>
    """,
    "items": r"""
        .items
        .items
        .items | <list>
        .items | <list> | <list>
        [.items[]?, .missing[]?]
        (.results // .items)
    """,
    "list": r"""
        map(select(<test>))
        sort_by(<scalar>)
        sort_by(<field>, .id) | reverse
        unique_by(<field>)
        .[<index>:]
        .[:<index>]
        .[:length / 2]
        [limit(3; .[])]
        map(<edit>)
        del(.[<index>], .[<index>])
        del(.[] | select(<test>))
        (.[] | select(<test>) | .state) = "done"
        . - map(select(<test>))
    """,
    "summary": r"""
        group_by(<field>) | map({key: (.[0] | <field>), count: length, total: (map(<number>) | add)})
        map(<number>) | add / length
        map(<number>) | {min: min, max: max, median: (sort | .[length / 2])}
        map(<scalar>) | unique
        map(<scalar>) | join(", ")
        min_by(<number>), max_by(<field>) | .id
        reduce .[] as $it ({}; .[$it.state // "none"].n += 1)
        reduce .[] as $it ({}; .[$it.id | tostring] += [$it | <scalar>])
        [foreach .[] as $it (0; . + ($it | <number>))]
        map({key: (<string>), value: (<value>)}) | from_entries
        map({(.id | tostring): (<value>)}) | add
        INDEX(.id) | map_values(<scalar>)
        to_entries | map("\(.key + 1). \(.value | <scalar>)")
        any(<test>), all(<test>)
        first(.[] | select(<test>)) // "none"
        map(<tags>) | flatten | group_by(.) | map([.[0], length])
        map(keys) | add | unique
        map(<field>) | index(null)
        [map(.id), map(<field>)] | transpose
        . as $all | map(.id as $id | $all | map(select(.id < $id)) | length)
        "\(length) items, \(map(<number>) | add) in all"
    """,
    "whole": r"""
        [paths(type == "number") | map(tostring) | join(".")]
        [.. | .login? // empty]
        [.. | strings | select(test(<regex>))]
        del(.. | nulls)
        del(.items[].user, .meta.next, .missing.deep)
        walk(if type == "object" then with_entries(select(.value != null)) else . end)
        .items[].<key> |= (. // "unknown")
        .items |= (<list>)
        .meta * {page: {size: (.items | length)}} | ., keys_unsorted
        .meta | to_entries | map("\(.key)=\(.value | tostring | @uri)") | join("&")
        . as {items: [$first], meta: {$total}} | {$total, first: ($first | <value>)}
        pick(.meta.total, .items[0].<key>)
        getpath(["items", <index>, "user", "login"])
        [.items[0] | tostream] | ., fromstream(.[])
    """,
    "edit": r"""
        del(<field>, <field>)
        del(.tags[<index>])
        <field> = (<value>)
        .extra.deep[1] = (<scalar>)
        .price |= (. // 0) * 2
        .count += 1
        .state //= "new"
        .tags += ["x"]
        .tags |= (. // [] | sort)
        . + <object>
        <object> + .
        with_entries(select(.value != null))
        with_entries(.key |= ascii_upcase)
        with_entries(select(.key | IN("id", "name", "tags")))
        map_values(. // empty)
        setpath(["user", "seen"]; <test>)
    """,
    "object": r"""
        {id, <key>, <key>}
        {z: (<value>), a: (<value>)}
        {id, who: .user.login, tag: .tags[0]?}
        {short: .name[:2]?, n: (<number>)}
    """,
    "value": "<scalar> \n <scalar> \n <string> \n <tags> \n <object> \n <field> \n <text> | <matches> \n <date>",
    "scalar": r"""
        <field>
        <string>
        <number>
        <test>
        <field> // "none"
        if <test> then <field> elif <test> then (<number>) else null end
    """,
    "text": '(.name // "") \n (.version // "0") \n (.user.login // "nobody") \n (<field> | tostring) \n .name',
    "string": r"""
        <text>
        <text> | <change>
        <text> | <change> | <change>
        "\(.id): \(<field>) (\(<number>))"
        <text> + "/" + <text>
        <tags> | join("|")
        <field> | type
        <field> | tojson
    """,
    "change": r"""
        ascii_downcase
        .[<index>:]
        .[:<index>]
        ltrimstr("v") | rtrimstr("1")
        trim
        gsub(<regex>; "_")
        sub(<regex>; "")
        gsub("(?<c>\\p{Lu})"; "<\(.c)>")
        split(" ") | reverse | join("-")
        explode | reverse | implode
        @base64
        @base64 | @base64d
        @uri
        @html
        @sh
        @json
    """,
    "matches": r"""
        [scan(<regex>)]
        [match(<regex>; "g") | [.offset, .length, .string]]
        [splits("[ ,.-]+")]
        capture("(?<major>\\d+)\\.(?<minor>\\d+)(?<pre>.*-\\w+)?")
        split(".") | map(tonumber? // 0)
        index("a"), length, utf8bytelength
    """,
    "regex": r"""
        "\\w+"
        "\\W"
        "\\s+"
        "\\d+"
        "[aeiouü]"
        "\\b\\p{L}"
        "[^[:alnum:]]+"
        "^v?1"
        "(?i)zÜ|ΕΛ|ADA"
        "\\d(?!.*rc)"
        "(?<=\\.)\\d"
        ".$"
    """,
    "number": r"""
        .id
        (.price // 0)
        (.count // 1)
        .count
        (<tags> | length)
        (<text> | length)
        (.version | tonumber? // -1)
        (<number> + <number>)
        (<number> * <number>)
        (.id - <number>)
        (<number> / 2)
        (<number> % 3)
        (<number> / 7 * 100 | round / 100)
        (<number> | floor)
    """,
    "date": r"""
        .created | fromdateiso8601? // null
        (.created // "2020-05-06T07:08:09Z") | fromdate + 86400 * 30 | todate
        (.created // empty) | strptime("%Y-%m-%dT%H:%M:%SZ") | ., mktime
        (.created // empty) | fromdate | strftime("%a %d %b %Y, %H:%M (day %j)")
        .id * 1234567 | gmtime | ., todate
        .created[:10]
    """,
    "tags": '(.tags // []) \n .tags[:2] \n [.tags[]? | ascii_upcase] \n (.tags + ["ui"] | unique) \n .tags',
    "test": r"""
        .state == "open"
        .state != null
        <number> > <number>
        .price >= 10
        .created < "2024-02"
        has("<key>")
        (<field> | not)
        (<text> | test(<regex>))
        (<text> | startswith("v") or contains("a"))
        (.state | IN("open", "draft"))
        any(.tags[]?; . == "bug")
        (.tags | index("ui") != null)
        (<test> and <test>)
        (<test> or <test>)
    """,
    "row": '@csv \n @tsv \n map(tostring) | join(" ") \n @json',
    "field": ".<key> \n .<key> \n .<key> \n .user.login \n .tags[<index>] \n .missing",
    "key": "id \n name \n state \n price \n count \n version \n created",
    "index": "0 \n 1 \n 2 \n -1 \n -2 \n 9",
}
CHOICES = {symbol: [line.strip() for line in lines.strip().split("\n")] for symbol, lines in GRAMMAR.items()}
SYMBOL = re.compile(f"<({'|'.join(GRAMMAR)})>")


def program(rng: random.Random, symbol: str = "program") -> str:
    return SYMBOL.sub(lambda inner: program(rng, inner[1]), rng.choice(CHOICES[symbol]))


def item(rng: random.Random) -> dict[str, Any]:
    fields = {
        "name": rng.choice(NAMES),
        "state": rng.choice(["open", "closed", "draft"]),
        "price": rng.choice([0, 5, 10.0, 19.99, 0.1, -2.5, 1200]),
        "count": rng.randint(-1, 12),
        "version": rng.choice(VERSIONS),
        "created": rng.choice(DATES),
        "tags": rng.choices(["bug", "ui", "größe", "p1"], k=rng.randint(0, 3)),
        "user": {"login": rng.choice(NAMES), "admin": rng.random() < 0.5},
    }
    kept = rng.sample(list(fields), len(fields) - rng.choice([0, 0, 1, 3]))
    return {"id": rng.randint(1, 99)} | {key: None if rng.random() < 0.1 else fields[key] for key in kept}


def document(rng: random.Random) -> str:
    items = [item(rng) for _ in range(rng.choice([0, 1, 2, 3, 3, 4, 4, 5]))]
    meta = {"total": len(items), "next": rng.choice([None, "/items?page=2&q=é"]), "page": {"number": 1}}
    return json.dumps({"meta": meta, "items": items}, ensure_ascii=rng.random() < 0.2, separators=(",", ":"))
