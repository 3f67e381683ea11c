import { type ReactNode, useEffect, useRef } from "react";
import { QUERY_TOOL } from "./database.ts";

interface Props {
  sql: string;
  onAllow: () => void;
  onDecline: () => void;
}

/** Shows exactly what would be sent. Escape declines, and so does a stray Enter: Decline has the focus. */
export function ConsentDialog({ sql, onAllow, onDecline }: Props): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const decline = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    decline.current?.focus();
  }, []);
  const lines = sql.split("\n").length;
  return (
    <dialog ref={dialog} className="card" aria-labelledby="consent-title" onClose={onDecline}>
      <h2 id="consent-title">Run this query?</h2>
      <p>
        The page will call the tool <code>{QUERY_TOOL}</code> on the database&apos;s MCP server with{" "}
        {lines === 1 ? "this SQL" : `these ${lines} lines of SQL`}.
      </p>
      <pre tabIndex={0}>{sql}</pre>
      <div className="actions">
        <button ref={decline} type="button" onClick={onDecline}>
          Decline
        </button>
        <button type="button" className="primary" onClick={onAllow}>
          Allow
        </button>
      </div>
    </dialog>
  );
}
