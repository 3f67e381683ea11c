// The database's MCP server, reached with the official client through the relay.

import {
  type CallToolResult,
  Client,
  type Progress,
  ProtocolError,
  StreamableHTTPClientTransport,
  type Tool,
} from "@modelcontextprotocol/client";
import { EXAMPLE_GONE, relayFetch } from "./relay.ts";
import { Table } from "./table.ts";

export const QUERY_TOOL = "query";
const BROKEN_STREAM = "stream disconnected";

export interface Database {
  schema: string;
  tools: Tool[];
  query: (sql: string, signal: AbortSignal, onprogress: (progress: Progress) => void) => Promise<Table>;
}

export async function connect(): Promise<Database> {
  const client = new Client({ name: "react-sql", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
  const transport = new StreamableHTTPClientTransport(new URL("/relay/db", location.href), {
    fetch: (url, init) => relayFetch("The database", url, init),
  });
  await client.connect(transport);
  const [{ tools }, { contents }] = await Promise.all([
    client.listTools(),
    client.readResource({ uri: "sqlite://schema" }),
  ]);
  return {
    tools,
    schema: textOf(contents),
    async query(sql, signal, onprogress) {
      const call = { name: QUERY_TOOL, arguments: { sql } };
      const result = await new Promise<CallToolResult>((resolve, reject) => {
        // If the relay dies in mid-answer, the client only reports it here, and leaves the call to time out.
        client.onerror = ({ message }) => message.includes(BROKEN_STREAM) && reject(new Error(EXAMPLE_GONE));
        client.callTool(call, { signal, onprogress, resetTimeoutOnProgress: true }).then(resolve, reject);
      }).catch(explainRelayError);
      if (result.isError) throw new Error(textOf(result.content));
      return Table.parse(result.structuredContent);
    },
  };
}

/** The relay ends a call that its server dropped with an error that has `data.error`. */
function explainRelayError(error: unknown): never {
  if (!(error instanceof ProtocolError && Object.hasOwn(error.data ?? {}, "error"))) throw error;
  throw new Error(`The query was cut off. If npm start has stopped, run it again. The relay says: ${error.message}`);
}

function textOf(parts: object[]): string {
  return parts.map((part) => ("text" in part ? part.text : "")).join("\n");
}
