// The official clients as stdio hosts in front of `http-mcp connect`.

import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as version2 from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as types1 from "@modelcontextprotocol/sdk/types.js";
import { privateDaemon } from "../../../examples/react-sql/server/daemon.ts";

const INFO = { name: "interop", version: "1.0.0" };
const CAPABILITIES = { sampling: {}, elicitation: { form: { applyDefaults: true } }, roots: {} };
const REQUESTS_1 = {
  "sampling/createMessage": types1.CreateMessageRequestSchema,
  "elicitation/create": types1.ElicitRequestSchema,
  "roots/list": types1.ListRootsRequestSchema,
};

function sdk1() {
  const client = new Client1(INFO, { capabilities: CAPABILITIES });
  return {
    client,
    transports: { stdio: Stdio1, http: StreamableHTTPClientTransport, sse: SSEClientTransport },
    answer: (method, handler) => client.setRequestHandler(REQUESTS_1[method], handler),
    call: (params, options) => client.callTool(params, undefined, options),
  };
}

function client2(versionNegotiation) {
  const client = new version2.Client(INFO, { capabilities: CAPABILITIES, versionNegotiation });
  return {
    client,
    transports: { stdio: Stdio2, http: version2.StreamableHTTPClientTransport, sse: version2.SSEClientTransport },
    answer: (method, handler) => client.setRequestHandler(method, handler),
    call: (params, options) => client.callTool(params, options),
  };
}

const CLIENTS = {
  "sdk-1": sdk1,
  "client-2": client2,
  "client-2-stateless": () => client2({ mode: { pin: "2026-07-28" } }),
};

export const HOSTS = Object.keys(CLIENTS);

/**
 * A client that is not yet connected. It keeps what the server `asked`, the `notifications` that it sent, and its own
 * `complaints`, such as about progress after a result. `form` is what its user enters when asked.
 */
export function newHost(name, form = {}) {
  const { answer, transports, ...host } = CLIENTS[name]();
  const [asked, notifications, complaints] = [[], [], []];
  const answers = {
    "sampling/createMessage": { role: "assistant", model: "scripted", content: { type: "text", text: "Forty-two" } },
    "elicitation/create": { action: "accept", content: form },
    "roots/list": { roots: [{ uri: "file:///project", name: "Project" }] },
  };
  for (const [method, result] of Object.entries(answers)) {
    answer(method, ({ params }) => {
      asked.push({ method, params });
      return structuredClone(result);
    });
  }
  host.client.fallbackNotificationHandler = async (notification) => void notifications.push(notification);
  host.client.onerror = (error) => complaints.push(error.message);
  return {
    ...host,
    asked,
    notifications,
    complaints,
    stateless: name === "client-2-stateless",
    connectThrough: (bridge) => host.client.connect(new transports.stdio(bridge.server)),
    connectDirectly: (transport, url) => host.client.connect(new transports[transport](new URL(url))),
  };
}

/** A fresh home whose one profile is the MCP server at `url`. Nothing loosens the guard. */
export async function newBridge(url, oauth2 = {}) {
  const daemon = await privateDaemon();
  const keys = Object.entries(oauth2).filter(([, value]) => value !== undefined);
  const table = keys.map(([key, value]) => `${key} = ${JSON.stringify(value)}`).join(", ");
  await daemon.configure(`[profile.x]\nbase_url = "${url}"\nmcp = true\n${table && `oauth2 = { ${table} }\n`}`);
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: daemon.home,
    HTTP_MCP_HOME: daemon.home,
    BROWSER: join(import.meta.dirname, "follow-redirects.js"),
  };
  return {
    ...daemon,
    server: { command: process.env.HTTP_MCP_BIN, args: ["connect", "x"], env },
    log: () => readFile(join(daemon.home, "daemon.log"), "utf8").catch(() => ""),
  };
}
