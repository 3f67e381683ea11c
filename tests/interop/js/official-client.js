// Usage: node official-client.js NAME COMMAND [--elicitation]
// Connects an official TypeScript client to COMMAND, then runs one order per line of stdin and answers each on stdout.
import process from "node:process";
import { createInterface } from "node:readline";

const [name, command, flag] = process.argv.slice(2);
const info = { name: "interop", version: "1.0.0" };
const capabilities = flag === "--elicitation" ? { elicitation: { form: {} } } : {};

const orderLines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const write = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);

// A question goes out as `{question}` ahead of its call's answer, and the next line of stdin is the user's reply.
async function elicit({ params }) {
  write({ question: params });
  return JSON.parse((await orderLines.next()).value);
}

async function version1() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  if (capabilities.elicitation) client.setRequestHandler(ElicitRequestSchema, elicit);
  return { client, StdioClientTransport, callTool: (params, options) => client.callTool(params, undefined, options) };
}

async function version2(versionNegotiation) {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(info, { capabilities, versionNegotiation });
  if (capabilities.elicitation) client.setRequestHandler("elicitation/create", elicit);
  return { client, StdioClientTransport, callTool: (params, options) => client.callTool(params, options) };
}

const clients = {
  "sdk-1": version1,
  "client-2": version2,
  "client-2-stateless": () => version2({ mode: { pin: "2026-07-28" } }),
};

const { client, StdioClientTransport, callTool } = await clients[name]();

// What a client dislikes outside a call, such as progress after the result, only shows up here.
const complaints = [];
client.onerror = (error) => complaints.push(error.message);

async function call({ params, cancelOnProgress }) {
  const progress = [];
  const controller = new globalThis.AbortController();
  const onprogress = (report) => {
    progress.push(report.progress);
    if (cancelOnProgress) controller.abort();
  };
  try {
    return { result: await callTool(params, { onprogress, signal: controller.signal }), progress };
  } catch (error) {
    if (controller.signal.aborted) return { cancelled: true };
    throw error;
  }
}

const orders = { call, list: () => client.listTools(), complaints: () => complaints };

await client.connect(new StdioClientTransport({ command, env: process.env }));
for await (const line of orderLines) {
  const { order, ...details } = JSON.parse(line);
  write(await orders[order](details));
}
await client.close();
