// `npm start`: builds the page, starts the database server and a daemon, and opens the page with a key.

import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { build } from "vite";
import { type Model, modelFrom, relayConfig } from "./config.ts";
import { privateDaemon } from "./daemon.ts";
import { serveDatabase } from "./mcp.ts";
import { sampleDatabase } from "./sample.ts";

async function buildPage(outDir: string, model: Model | null): Promise<void> {
  await build({
    root: fileURLToPath(new URL("..", import.meta.url)),
    logLevel: "error",
    // The model's name is all that the page learns of it.
    define: { MODEL_NAME: JSON.stringify(model?.name ?? null) },
    build: { outDir },
  });
}

function untilInterrupted(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
}

async function main(): Promise<void> {
  const model = modelFrom(process.env);
  const interrupted = untilInterrupted();
  const database = await serveDatabase(await sampleDatabase());
  const daemon = await privateDaemon();
  try {
    const appFolder = join(daemon.home, "app");
    await buildPage(appFolder, model);
    await daemon.configure(relayConfig(appFolder, database, model));
    console.log(model ? `Questions go to ${model.name}.` : "No model is configured, so the page takes typed SQL.");
    const scopes = model ? "relay:db,relay:model" : "relay:db";
    const open = (): Promise<void> => daemon.show("open", "/", "--allow", scopes);
    await open();
    console.log("Press Enter for a fresh link, or Ctrl-C to stop.");
    createInterface({ input: process.stdin }).on("line", () => open().catch(console.error));
    await interrupted;
  } finally {
    await database.close();
    await daemon.remove();
  }
}

try {
  await main();
  process.exit(0);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
