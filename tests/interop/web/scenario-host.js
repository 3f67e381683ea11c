// Usage: node scenario-host.js HOST URL
// The client that the conformance suite runs: HOST in front of `connect`. It prints a JSON line, {error, hung, log}.

import { newBridge, newHost } from "./hosts.js";

// The suite compares this with the client_id. Nothing fetches it.
const CLIENT_METADATA_URL = "https://conformance-test.local/client-metadata.json";
const PATIENCE_MS = 30_000;

const [name, url] = process.argv.slice(2);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const { client_id, client_secret, issuer, toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

async function callEveryTool(host, args = {}) {
  for (const { name } of (await host.client.listTools()).tools) {
    const result = await host.call({ name, arguments: args });
    if (result.isError) throw new Error(`${name} failed: ${JSON.stringify(result.content)}`);
  }
}

const SCRIPTS = {
  initialize: () => {},
  tools_call: (host) => callEveryTool(host, { a: 2, b: 3 }),
  "json-schema-ref-no-deref": (host) => host.client.listTools(),
  // It declares no capabilities, so listTools() would send nothing.
  "request-metadata": (host) => host.client.request({ method: "tools/list" }),
  "http-invalid-tool-headers": (host) => callEveryTool(host, { region: "us-west1" }),
  async "http-custom-headers"(host) {
    await host.client.listTools();
    for (const call of toolCalls) await host.call(call);
  },
  async "http-standard-headers"(host) {
    await callEveryTool(host);
    for (const { uri } of (await host.client.listResources()).resources) await host.client.readResource({ uri });
    for (const { name } of (await host.client.listPrompts()).prompts) await host.client.getPrompt({ name });
  },
};

const bridge = await newBridge(url, {
  client_id,
  client_secret,
  issuer,
  client_metadata_url: scenario === "auth/basic-cimd" ? CLIENT_METADATA_URL : undefined,
});
const host = newHost(name, scenario === "sep-2322-client-request-state" ? { confirmed: true } : {});

const outcome = await new Promise((resolve) => {
  setTimeout(resolve, PATIENCE_MS, { error: `no answer in ${PATIENCE_MS} ms`, hung: true });
  host
    .connectThrough(bridge)
    .then(() => (SCRIPTS[scenario] ?? callEveryTool)(host))
    .then(
      () => resolve({}),
      (error) => resolve({ error: error.message }),
    );
});
await host.client.close();
const log = await bridge.log();
// The scenario's server does not stop while the daemon holds a connection.
await bridge.remove();
process.stdout.write(`${JSON.stringify({ ...outcome, log })}\n`, () => process.exit(outcome.error ? 1 : 0));
