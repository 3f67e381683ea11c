// Usage: node mcp-server.js PORT [ISSUER SCOPE]
// An MCP server on the official SDK, with sessions. Given an issuer, it takes only that one's tokens for this resource.
import { randomUUID } from "node:crypto";
import process from "node:process";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const [port, issuer, scope] = process.argv.slice(2);
const origin = `http://127.0.0.1:${port}`;
const resource = `${origin}/mcp`;
const METADATA = "/.well-known/oauth-protected-resource/mcp";

async function verifyAccessToken(token) {
  const reply = await fetch(`${issuer}/api/whoami`, { headers: { authorization: `Bearer ${token}` } });
  const { audience, account, fingerprint } = await reply.json();
  if (audience !== resource) throw new InvalidTokenError("Unknown, or meant for another resource");
  return { token, scopes: [scope], expiresAt: Infinity, extra: { account, fingerprint } };
}

let calls = 0;

function newServer() {
  const server = new McpServer({ name: "tracker", version: "1.0.0" });
  server.registerTool("whoami", { description: "Who is calling" }, ({ authInfo, sessionId }) => {
    const text = JSON.stringify({ ...authInfo?.extra, session: sessionId, call: ++calls });
    return { content: [{ type: "text", text }] };
  });
  return server;
}

const app = createMcpExpressApp();
if (issuer) {
  const metadata = { resource, authorization_servers: [issuer], scopes_supported: [scope] };
  app.get(METADATA, (_request, response) => response.json(metadata));
  app.use("/mcp", requireBearerAuth({ verifier: { verifyAccessToken }, resourceMetadataUrl: origin + METADATA }));
}

const sessions = new Map();
app.all("/mcp", async (request, response) => {
  const id = request.headers["mcp-session-id"];
  if (id && !sessions.has(id)) return response.sendStatus(404);
  if (id) return sessions.get(id).handleRequest(request, response, request.body);
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (created) => sessions.set(created, transport),
    onsessionclosed: (closed) => sessions.delete(closed),
  });
  await newServer().connect(transport);
  return transport.handleRequest(request, response, request.body);
});
app.listen(Number(port), "127.0.0.1");
