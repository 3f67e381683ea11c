// The example already knows how to start a browser and a private daemon, so these tests borrow its helpers.

import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { privateDaemon } from "../../../examples/react-sql/server/daemon.ts";

export { launchBrowser, openTab, sent } from "../../../examples/react-sql/test/browser.js";
export { serve } from "../../../examples/react-sql/test/loopback.js";

/** Long enough for a debug build on a loaded machine: reaching it means a hang. */
export const PATIENCE = { timeout: 60_000 };

export const ERAS = ["2025-11-25", "2026-07-28"];

/**
 * A daemon that listens on a free port, with the test page at `/`. `toml` continues its `[web]` table.
 * The key has every scope named.
 */
export async function startDaemon(scopes, toml) {
  const daemon = await privateDaemon();
  try {
    const site = join(daemon.home, "site");
    await build({
      entryPoints: [join(import.meta.dirname, "page/client.js")],
      outdir: site,
      bundle: true,
      format: "esm",
    });
    await copyFile(join(import.meta.dirname, "page/index.html"), join(site, "index.html"));
    const config = `[web]\nlisten = "127.0.0.1:0"\nstatic_dir = ${JSON.stringify(site)}\n${toml}\n`;
    await daemon.configure(config);
    const { origin } = new URL(await daemon.run("open"));
    const key = await daemon.run("key", "create", "tests", "--allow", scopes.join(","));
    return { ...daemon, site, config, origin, key };
  } catch (error) {
    await daemon.remove();
    throw error;
  }
}

export const mcpProfile = (name, server) => `[profile.${name}]\nbase_url = "${server.origin}/mcp"\nmcp = true\n`;

/** Lets the `http` tool reach this one loopback server. */
export const allowing = (server) => `[defaults]\nallow_hosts = "${new URL(server.origin).host}"\n`;
