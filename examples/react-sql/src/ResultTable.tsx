import type { ReactNode } from "react";
import type { Table } from "./table.ts";

interface Props {
  sql: string;
  table: Table;
  seconds: number;
}

/** An integer too large for JavaScript comes as its digits. */
const isNumber = (value: unknown): boolean => typeof value === "number" || /^-?\d{16,19}$/.test(String(value));

export function ResultTable({ sql, table: { columns, rows, truncated }, seconds }: Props): ReactNode {
  const alignment = columns.map((_, index) => (rows.some((row) => isNumber(row[index])) ? "number" : "text"));
  const count = `${truncated ? "The first " : ""}${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  return (
    <section className="card result" aria-label="Result">
      <p role="status">
        <strong>{count}</strong> in {seconds.toFixed(1)} s
      </p>
      <pre>{sql}</pre>
      <div className="rows" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((name, index) => (
                <th key={index} scope="col" className={alignment[index]}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, rowIndex) => (
              <tr key={rowIndex}>
                {row.map((value, index) => (
                  <td key={index} className={alignment[index]}>
                    {value ?? <i>null</i>}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
