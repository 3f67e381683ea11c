// SQLite blocks its thread and cannot be asked to stop, so each query gets a process, and cancelling kills it.

import { fork } from "node:child_process";
import { on } from "node:events";
import type { Table } from "../src/table.ts";

export interface Task {
  image: Uint8Array;
  sql: string;
}

export interface RowsRead {
  read: number;
  total: number;
}

export type Report = { progress: RowsRead } | { table: Table } | { error: string };

export async function runQuery(
  task: Task,
  signal: AbortSignal,
  onProgress: (progress: RowsRead) => Promise<void>,
): Promise<Table> {
  const worker = fork(new URL("query-worker.ts", import.meta.url), { serialization: "advanced" });
  // A send can fail only if the worker is gone, which the loop below reports.
  worker.send(task, () => {});
  try {
    for await (const [report] of on(worker, "message", { signal, close: ["close"] }) as AsyncIterable<[Report]>) {
      if ("error" in report) throw new Error(report.error);
      if ("table" in report) return report.table;
      await onProgress(report.progress);
    }
    throw new Error("The query's process ended without an answer");
  } finally {
    worker.kill("SIGKILL");
  }
}
