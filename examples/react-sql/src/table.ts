import { z } from "zod";

/** What the `query` tool returns. The server declares this shape and the page checks it. */
export const Table = z.object({
  columns: z.array(z.string()),
  rows: z.array(z.array(z.union([z.string(), z.number(), z.null()]))),
  truncated: z.boolean(),
});

export type Table = z.infer<typeof Table>;
