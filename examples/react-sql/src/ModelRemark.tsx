import type { ReactNode } from "react";

/** What a model says in place of a query may well look like an answer, so it is marked as not being one. */
export function ModelRemark({ words }: { words: string }): ReactNode {
  return (
    <figure className="card remark" role="status">
      <figcaption>
        <strong>No query was run.</strong> These are the model&apos;s own words, and it has not seen the data.
      </figcaption>
      <blockquote>{words}</blockquote>
    </figure>
  );
}
