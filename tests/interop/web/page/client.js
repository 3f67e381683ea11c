// The official client in a page. `window.events` lists what a call brought, and when.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

window.events = [];
const record = (kind, value) => window.events.push({ kind, value, at: performance.now() });

async function callTool({ url, key, era, call }) {
  const mode = era < "2026" ? "legacy" : { pin: era };
  const client = new Client({ name: "page", version: "1.0.0" }, { versionNegotiation: { mode } });
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));

  const cancel = new AbortController();
  document.getElementById("cancel").onclick = () => cancel.abort();
  document.getElementById("disconnect").onclick = () => client.close();
  return client.callTool(call, { signal: cancel.signal, onprogress: ({ progress }) => record("progress", progress) });
}

window.start = (options) => {
  callTool(options).then(
    (result) => record("result", result.content[0].text),
    (error) => record("error", error.message),
  );
};
