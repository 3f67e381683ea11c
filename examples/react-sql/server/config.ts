// The config.toml that puts this app on the relay.

import type { DatabaseServer } from "./mcp.ts";

export interface Model {
  url: string;
  name: string;
  key: string | undefined;
}

export function modelFrom({ MODEL_URL: url, MODEL_NAME: name, MODEL_KEY: key }: NodeJS.ProcessEnv): Model | null {
  if (url && name) return { url: url.replace(/\/+$/, ""), name, key };
  if (url || name || key) throw new Error("To use a model, set both MODEL_URL and MODEL_NAME");
  return null;
}

/** JSON's strings are valid in TOML. */
const quote = (text: string): string => JSON.stringify(text);

export function relayConfig(appFolder: string, database: DatabaseServer, model: Model | null): string {
  const app = `
[defaults]
timeout = 120000 # a model may think for long before its first byte

[web]
listen = "127.0.0.1:0"
static_dir = ${quote(appFolder)}

[profile.db]
base_url = ${quote(database.url)}
bearer = ${quote(database.secret)}
mcp = true
tools = ["query"]
`;
  if (!model) return app;
  // With the whole path in base_url, the page can reach nothing else that the provider's key opens.
  return `${app}
[profile.model]
base_url = ${quote(`${model.url}/chat/completions`)}
methods = ["POST"]
${model.key ? `bearer = ${quote(model.key)}` : ""}
`;
}
