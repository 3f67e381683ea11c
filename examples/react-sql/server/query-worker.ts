// Runs one query on its own copy of the database. This SQLite is WebAssembly, with no way to reach a file.

import { once } from "node:events";
import initSqlJs, { type Database, type SqlValue } from "sql.js";
import type { Table } from "../src/table.ts";
import type { Report, Task } from "./query.ts";

const MAX_ROWS = 1000;
const PROGRESS_EVERY_MS = 100;

function report(message: Report): void {
  process.send?.(message);
}

function toCell(value: SqlValue): string | number | null {
  if (value instanceof Uint8Array) return `x'${Buffer.from(value).toString("hex")}'`;
  // JSON has no Infinity.
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

/** Counting first gives the bar an end. It is cheap where the work is in the columns, which SQLite then skips. */
function countRows(database: Database, sql: string): number {
  const [result] = database.exec(`SELECT count(*) FROM (SELECT 1 FROM (\n${sql}\n) LIMIT ${MAX_ROWS + 1})`);
  return Number(result?.values[0]?.[0]);
}

function readTable(database: Database, sql: string): Table {
  const statement = database.prepare(sql);
  const columns = statement.getColumnNames();
  if (columns.length === 0) throw new Error("The database is read-only: only SELECT can run");
  const count = countRows(database, statement.getSQL().replace(/;$/, ""));
  const total = Math.min(count, MAX_ROWS);
  const rows: Table["rows"] = [];
  let reportedAt = 0;
  while (rows.length < total && statement.step()) {
    rows.push(statement.get().map(toCell));
    if (Date.now() - reportedAt < PROGRESS_EVERY_MS) continue;
    reportedAt = Date.now();
    report({ progress: { read: rows.length, total } });
  }
  return { columns, rows, truncated: count > MAX_ROWS };
}

const [[task], sqlite] = await Promise.all([once(process, "message") as Promise<[Task]>, initSqlJs()]);
try {
  const database = new sqlite.Database(task.image);
  database.run("PRAGMA query_only = ON");
  if ([...database.iterateStatements(task.sql)].length !== 1) throw new Error("Send exactly one statement");
  report({ table: readTable(database, task.sql) });
} catch (error) {
  report({ error: error instanceof Error ? error.message : String(error) });
}
