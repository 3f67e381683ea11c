import assert from "node:assert/strict";
import { test } from "node:test";
import { modelFrom } from "../server/config.ts";
import { serveDatabase } from "../server/mcp.ts";
import { runQuery } from "../server/query.ts";
import { sampleDatabase } from "../server/sample.ts";

const database = await sampleDatabase();
const query = (sql, signal = new AbortController().signal, onRows = () => {}) =>
  runQuery({ image: database.image, sql }, signal, onRows);

test("every kind of value survives, with a comment or a semicolon after the statement", async () => {
  const expected = {
    columns: ["n", "t", "z", "b", "i"],
    rows: [[1.5, "a;b", null, "x'00ff'", "Infinity"]],
    truncated: false,
  };
  for (const ending of ["", ";", " -- why", "; -- why\n"]) {
    assert.deepEqual(await query(`SELECT 1.5 n, 'a;b' t, NULL z, x'00ff' b, 1e999 i${ending}`), expected);
  }
});

test("a result with no rows keeps its columns", async () => {
  assert.deepEqual(await query("SELECT name FROM stations WHERE 0"), { columns: ["name"], rows: [], truncated: false });
});

test("an endless result is cut, and says so", async () => {
  const { rows, truncated } = await query(
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n",
  );
  assert.deepEqual([rows.length, rows.at(-1), truncated], [1000, [1000], true]);
});

test("integers stay exact", async () => {
  const { rows } = await query("SELECT 9007199254740991, 9007199254740993, -9223372036854775808");
  assert.deepEqual(rows, [[9007199254740991, "9007199254740993", "-9223372036854775808"]]);
});

test("a PRAGMA that reads gives its rows", async () => {
  const { columns, rows } = await query("PRAGMA table_info(stations)");
  assert.deepEqual([columns[1], rows[0][1]], ["name", "id"]);
});

test("a query runs once, so one whose rows vary loses none", async () => {
  // Each row carries the count of its own run.
  const sql = "SELECT count(*) OVER () FROM trips WHERE abs(random()) % 100 = 0";
  for (let round = 0; round < 6; round++) {
    const { rows } = await query(sql);
    assert.equal(rows.length, rows[0][0]);
  }
});

for (const [sql, reason] of [
  ["DELETE FROM trips", /read-only/],
  ["ATTACH 'other.db' AS other", /read-only/],
  ["DELETE FROM trips RETURNING id", /readonly database/],
  ["UPDATE trips SET minutes = 0 RETURNING id", /readonly database/],
  ["SELECT 1; DROP TABLE trips", /exactly one statement/],
  ["SELECT missing FROM trips", /no such column: missing/],
]) {
  test(`${sql} is refused`, () => assert.rejects(query(sql), reason));
}

test("a query that would never yield its next row can be cancelled", async () => {
  const stop = new AbortController();
  const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
  const sql = `SELECT iif(id = 1, 0, (${endless})) FROM stations`;
  await assert.rejects(
    query(sql, stop.signal, () => stop.abort()),
    { name: "AbortError" },
  );
});

test("the MCP server answers only to its secret", async (t) => {
  const server = await serveDatabase(database);
  t.after(server.close);
  const statusWith = async (secret) => {
    const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
    const accept = "application/json, text/event-stream";
    return (await fetch(server.url, { method: "POST", headers: { ...headers, accept }, body })).status;
  };
  assert.deepEqual([await statusWith("wrong"), await statusWith(server.secret)], [401, 200]);
});

test("half of a model's settings is an error, and none is no model", () => {
  assert.throws(() => modelFrom({ MODEL_NAME: "some-model" }), /set both MODEL_URL and MODEL_NAME/);
  assert.equal(modelFrom({}), null);
});
