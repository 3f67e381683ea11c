import type { ReactNode } from "react";

interface Props {
  label: string;
  onCancel: () => void;
}

export function ProgressBar({ label, onCancel }: Props): ReactNode {
  return (
    <div className="card working">
      <label>
        {label}
        <progress />
      </label>
      <button type="button" onClick={onCancel}>
        Cancel
      </button>
    </div>
  );
}
