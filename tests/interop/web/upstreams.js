// MCP servers on the official SDKs, wired as their guides do it: no CORS, and no handling of disconnects of their own.

import { randomUUID } from "node:crypto";
import { localhostHostValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer as SessionServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer as StatelessServer } from "@modelcontextprotocol/server";
import { serve } from "./support.js";

const INFO = { name: "upstream", version: "1.0.0" };

async function listen(handle) {
  const requests = [];
  const isLocal = localhostHostValidation();
  const server = await serve((request, response) => {
    requests.push({ method: request.method, headers: request.headers });
    if (isLocal(request, response)) handle(request, response);
  });
  return { ...server, requests };
}

/** `tools` maps a name to a handler of `{signal, progress, inputResponses}`, so that both SDKs can serve it. */
function withTools(server, tools, adapt) {
  for (const [name, handler] of Object.entries(tools)) {
    server.registerTool(name, { description: name }, (context) => {
      const { signal, _meta, notify, inputResponses } = adapt(context);
      const progress = (value, total) =>
        notify({
          method: "notifications/progress",
          params: { progressToken: _meta.progressToken, progress: value, total },
        });
      return handler({ signal, progress, inputResponses });
    });
  }
  return server;
}

/** SDK 1.30: revision 2025-11-25, with sessions. */
export function sessionServer(tools, create = () => new SessionServer(INFO)) {
  const sessions = new Map();
  return listen(async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    if (id) return sessions.get(id).handleRequest(request, response);
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (created) => sessions.set(created, transport),
      onsessionclosed: (closed) => sessions.delete(closed),
    });
    await withTools(create(), tools, (extra) => ({ ...extra, notify: extra.sendNotification })).connect(transport);
    return transport.handleRequest(request, response);
  });
}

/** SDK 2: revision 2026-07-28 and no other. */
export async function statelessServer(tools) {
  const create = () => withTools(new StatelessServer(INFO), tools, (context) => context.mcpReq);
  const handler = createMcpHandler(create, { legacy: "reject" });
  return { ...(await listen(toNodeHandler(handler))), notify: handler.notify };
}

export const textResult = (text) => ({ content: [{ type: "text", text }] });
