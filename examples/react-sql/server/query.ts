// SQLite blocks its thread and cannot be asked to stop, so each query gets a process, and cancelling kills it.

import { fork } from "node:child_process";
import { on } from "node:events";
import type { Table } from "../src/table.ts";

export interface Task {
  image: Uint8Array;
  sql: string;
}

export type Report = { rowsRead: number } | { table: Table } | { error: string };

export async function runQuery(task: Task, signal: AbortSignal, onRows: (read: number) => void): Promise<Table> {
  const worker = fork(new URL("query-worker.ts", import.meta.url), { serialization: "advanced" });
  // A send can fail only if the worker is gone, which the loop below reports.
  worker.send(task, () => {});
  try {
    for await (const [report] of on(worker, "message", { signal, close: ["close"] }) as AsyncIterable<[Report]>) {
      if ("error" in report) throw new Error(report.error);
      if ("table" in report) return report.table;
      onRows(report.rowsRead);
    }
    throw new Error("The query's process was ended before it answered. If npm start has stopped, run it again.");
  } finally {
    worker.kill("SIGKILL");
  }
}
