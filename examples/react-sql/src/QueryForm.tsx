import { type KeyboardEvent, type ReactNode, type SyntheticEvent, useState } from "react";
import { modelName } from "./model.ts";
import { SUGGESTIONS } from "./suggestions.ts";

const MODES = {
  question: { label: "Question", placeholder: "Which hour of the day is the busiest?", submit: "Ask", rows: 2 },
  sql: { label: "SQL", placeholder: "SELECT * FROM stations", submit: "Run…", rows: 4 },
};

type Mode = keyof typeof MODES;

interface Props {
  busy: boolean;
  onQuestion: (question: string) => void;
  onSql: (sql: string) => void;
}

export function QueryForm({ busy, onQuestion, onSql }: Props): ReactNode {
  const [mode, setMode] = useState<Mode>(modelName ? "question" : "sql");
  const [drafts, setDrafts] = useState({ question: "", sql: "" });
  const text = drafts[mode].trim();
  const ready = text !== "" && !busy;

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (ready) (mode === "question" ? onQuestion : onSql)(text);
  }

  function submitOnEnter(event: KeyboardEvent): void {
    // SQL runs over several lines, so there Enter alone makes a new one.
    const sends = mode === "question" ? !event.shiftKey : event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && sends && !event.nativeEvent.isComposing) submit(event);
  }

  return (
    <form className="card" onSubmit={submit}>
      {modelName ? (
        <div className="modes">
          {(["question", "sql"] as const).map((name) => (
            <button key={name} type="button" aria-pressed={name === mode} onClick={() => setMode(name)}>
              {MODES[name].label}
            </button>
          ))}
          <span>Model: {modelName}</span>
        </div>
      ) : (
        <p className="hint">
          No model is configured, so type SQL. To ask in plain language, start again with <code>MODEL_URL</code> and{" "}
          <code>MODEL_NAME</code> set.
        </p>
      )}
      <textarea
        className={mode}
        aria-label={MODES[mode].label}
        placeholder={MODES[mode].placeholder}
        rows={MODES[mode].rows}
        spellCheck={mode === "question"}
        value={drafts[mode]}
        onChange={(event) => setDrafts({ ...drafts, [mode]: event.target.value })}
        onKeyDown={submitOnEnter}
      />
      <div className="actions">
        {SUGGESTIONS.map((suggestion) => (
          <button key={suggestion.label} type="button" className="suggestion" onClick={() => setDrafts(suggestion)}>
            {suggestion.label}
          </button>
        ))}
        <button type="submit" className="primary" disabled={!ready}>
          {MODES[mode].submit}
        </button>
      </div>
    </form>
  );
}
