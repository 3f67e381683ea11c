// The path from a question to its rows. Only `run` calls the tool, and only the consent dialog calls `run`.

import type { Progress } from "@modelcontextprotocol/client";
import { useRef, useState } from "react";
import type { Database } from "./database.ts";
import { askModel } from "./model.ts";
import type { Table } from "./table.ts";

export type Stage =
  | { name: "idle" }
  | { name: "asking" }
  | { name: "remarked"; words: string }
  | { name: "consent"; sql: string }
  | { name: "running"; sql: string; progress?: Progress }
  | { name: "done"; sql: string; table: Table; seconds: number }
  | { name: "stopped"; message: string }
  | { name: "failed"; message: string };

export interface Query {
  stage: Stage;
  ask: (question: string) => void;
  propose: (sql: string) => void;
  run: (sql: string) => void;
  decline: () => void;
  cancel: () => void;
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // The MCP client wraps what `fetch` threw, and the inner message is the one written for people.
  return error.cause instanceof Error ? messageOf(error.cause) : error.message;
}

export function useQuery(database: Database): Query {
  const [stage, setStage] = useState<Stage>({ name: "idle" });
  const current = useRef<AbortController>(null);

  function begin(first: Stage, work: (signal: AbortSignal) => Promise<Stage>): void {
    const { signal } = (current.current = new AbortController());
    setStage(first);
    work(signal).then(setStage, (error: unknown) =>
      setStage(
        signal.aborted ? { name: "stopped", message: "Cancelled." } : { name: "failed", message: messageOf(error) },
      ),
    );
  }

  return {
    stage,
    ask: (question) =>
      begin({ name: "asking" }, async (signal) => {
        const answer = await askModel(question, database, signal);
        return "sql" in answer ? { name: "consent", sql: answer.sql } : { name: "remarked", words: answer.remark };
      }),
    propose: (sql) => setStage({ name: "consent", sql }),
    run: (sql) =>
      begin({ name: "running", sql }, async (signal) => {
        const start = performance.now();
        const table = await database.query(sql, signal, (progress) => setStage({ name: "running", sql, progress }));
        return { name: "done", sql, table, seconds: (performance.now() - start) / 1000 };
      }),
    decline: () => setStage({ name: "stopped", message: "Declined. Nothing was sent to the database." }),
    cancel: () => current.current?.abort(),
  };
}
