// Runs one query on its own copy of the database. This SQLite is WebAssembly, with no way to reach a file.

import { once } from "node:events";
import initSqlJs, { type Database, type SqlValue, type Statement } from "sql.js";
import type { Table } from "../src/table.ts";
import type { Report, Task } from "./query.ts";

const MAX_ROWS = 1000;
const PROGRESS_EVERY_MS = 100;

function report(message: Report): void {
  process.send?.(message);
}

/** sql.js's type definitions lack this form of `get`. */
type ExactStatement = Statement & { get: (params: null, config: { useBigInt: true }) => (SqlValue | bigint)[] };

function toCell(value: SqlValue | bigint): string | number | null {
  // JavaScript would round a larger JSON number.
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Uint8Array) return `x'${Buffer.from(value).toString("hex")}'`;
  // JSON has no Infinity.
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

function readTable(database: Database, sql: string): Table {
  const statement = database.prepare(sql) as ExactStatement;
  const columns = statement.getColumnNames();
  if (columns.length === 0) throw new Error("The database is read-only: only SELECT can run");
  const rows: Table["rows"] = [];
  let reportedAt = 0;
  while (statement.step()) {
    if (rows.length === MAX_ROWS) return { columns, rows, truncated: true };
    rows.push(statement.get(null, { useBigInt: true }).map(toCell));
    if (Date.now() - reportedAt < PROGRESS_EVERY_MS) continue;
    reportedAt = Date.now();
    report({ rowsRead: rows.length });
  }
  return { columns, rows, truncated: false };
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
