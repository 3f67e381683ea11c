// The database as an MCP server. It has no CORS, and wants a secret that only the relay is given.

import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { type CallToolResult, createMcpHandler, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { z } from "zod";
import { Table } from "../src/table.ts";
import { runQuery } from "./query.ts";
import type { Database } from "./sample.ts";

const PROGRESS_EVERY_MS = 250;

export interface DatabaseServer {
  url: string;
  secret: string;
  close: () => Promise<void>;
}

/** Reports by the clock, not by the row: a sort gives no row until its end, and silence would time the call out. */
function keepReporting({ mcpReq }: ServerContext, rowsRead: () => number): NodeJS.Timeout | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  const start = performance.now();
  return setInterval(() => {
    const seconds = (performance.now() - start) / 1000;
    const message = `Running for ${Math.floor(seconds)} s. Rows so far: ${rowsRead()}`;
    const params = { progressToken, progress: seconds, message };
    // It fails only when the caller has gone, which cancels the query.
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  }, PROGRESS_EVERY_MS);
}

async function query(database: Database, sql: string, context: ServerContext): Promise<CallToolResult> {
  const { signal } = context.mcpReq;
  let rowsRead = 0;
  const reporting = keepReporting(context, () => rowsRead);
  console.log("query started");
  try {
    const table = await runQuery({ image: database.image, sql }, signal, (read) => (rowsRead = read));
    console.log(`query finished, rows: ${table.rows.length}`);
    return { content: [{ type: "text", text: JSON.stringify(table) }], structuredContent: table };
  } catch (error) {
    console.log(signal.aborted ? "query cancelled" : "query failed");
    throw error;
  } finally {
    clearInterval(reporting);
  }
}

function mcpServer(database: Database): McpServer {
  const server = new McpServer({ name: "sqlite", version: "1.0.0" });
  server.registerResource("schema", "sqlite://schema", { mimeType: "application/sql" }, (uri) => ({
    contents: [{ uri: uri.href, text: database.schema }],
  }));
  const tool = {
    description: "Runs one SELECT statement on a read-only SQLite database.",
    inputSchema: z.object({ sql: z.string().describe("One SELECT statement, in SQLite's dialect") }),
    outputSchema: Table,
    annotations: { readOnlyHint: true },
  };
  server.registerTool("query", tool, ({ sql }, context) => query(database, sql, context));
  return server;
}

function sameText(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

export async function serveDatabase(database: Database): Promise<DatabaseServer> {
  const secret = randomBytes(24).toString("base64url");
  const handler = createMcpHandler(() => mcpServer(database));
  const handle = toNodeHandler(handler);
  const server = createServer((request, response) => {
    if (sameText(request.headers.authorization ?? "", `Bearer ${secret}`)) void handle(request, response);
    else response.writeHead(401).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    secret,
    async close() {
      await handler.close();
      server.close().closeAllConnections();
    },
  };
}
