import type { ReactNode } from "react";
import { ConsentDialog } from "./ConsentDialog.tsx";
import type { Database } from "./database.ts";
import { ModelRemark } from "./ModelRemark.tsx";
import { ProgressBar } from "./ProgressBar.tsx";
import { QueryForm } from "./QueryForm.tsx";
import { ResultTable } from "./ResultTable.tsx";
import { type Query, useQuery } from "./useQuery.ts";

export function App({ database }: { database: Database }): ReactNode {
  const query = useQuery(database);
  const busy = query.stage.name === "asking" || query.stage.name === "running";
  return (
    <div className="layout">
      <main>
        <QueryForm busy={busy} onQuestion={query.ask} onSql={query.propose} />
        <Outcome query={query} />
      </main>
      <aside className="card">
        <h2>Schema</h2>
        <pre>{database.schema}</pre>
      </aside>
    </div>
  );
}

function Outcome({ query: { stage, run, decline, cancel } }: { query: Query }): ReactNode {
  switch (stage.name) {
    case "idle":
      return null;
    case "asking":
      return <ProgressBar label="Asking the model…" onCancel={cancel} />;
    case "remarked":
      return <ModelRemark words={stage.words} />;
    case "consent":
      return <ConsentDialog sql={stage.sql} onAllow={() => run(stage.sql)} onDecline={decline} />;
    case "running":
      return <ProgressBar label={stage.progress?.message ?? "Running the query…"} onCancel={cancel} />;
    case "done":
      return <ResultTable sql={stage.sql} table={stage.table} seconds={stage.seconds} />;
    case "stopped":
    case "failed":
      return (
        <p className={`note ${stage.name}`} role={stage.name === "failed" ? "alert" : "status"}>
          {stage.message}
        </p>
      );
  }
}
