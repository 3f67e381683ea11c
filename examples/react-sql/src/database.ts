// The database's MCP server, reached with the official client through the relay.

import { Client, type Progress, StreamableHTTPClientTransport, type Tool } from "@modelcontextprotocol/client";
import { relayFetch } from "./relay.ts";
import { Table } from "./table.ts";

export const QUERY_TOOL = "query";

export interface Database {
  schema: string;
  tools: Tool[];
  query: (sql: string, signal: AbortSignal, onprogress: (progress: Progress) => void) => Promise<Table>;
}

export async function connect(): Promise<Database> {
  const client = new Client({ name: "react-sql", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(new StreamableHTTPClientTransport(new URL("/relay/db", location.href), { fetch: relayFetch }));
  const [{ tools }, { contents }] = await Promise.all([
    client.listTools(),
    client.readResource({ uri: "sqlite://schema" }),
  ]);
  return {
    tools,
    schema: textOf(contents),
    async query(sql, signal, onprogress) {
      const call = { name: QUERY_TOOL, arguments: { sql } };
      const result = await client.callTool(call, { signal, onprogress, resetTimeoutOnProgress: true });
      if (result.isError) throw new Error(textOf(result.content));
      return Table.parse(result.structuredContent);
    },
  };
}

function textOf(parts: object[]): string {
  return parts.map((part) => ("text" in part ? part.text : "")).join("\n");
}
