import type { Progress } from "@modelcontextprotocol/client";
import type { ReactNode } from "react";

interface Props {
  /** Shown until the server says something more exact. */
  label: string;
  progress?: Progress;
  onCancel: () => void;
}

export function ProgressBar({ label, progress, onCancel }: Props): ReactNode {
  return (
    <div className="card working">
      <label>
        {progress?.message ?? label}
        <progress value={progress?.total && progress.progress} max={progress?.total} />
      </label>
      <button type="button" onClick={onCancel}>
        Cancel
      </button>
    </div>
  );
}
