// An http-mcp daemon in a temporary home, so that the user's own config, sessions and keys are left alone.

import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export interface Daemon {
  /** The daemon's folder, which only this user can read. */
  home: string;
  configure: (toml: string) => Promise<void>;
  /** Runs an http-mcp command and returns its output. */
  run: (...args: string[]) => Promise<string>;
  /** Runs an http-mcp command on this terminal. */
  show: (...args: string[]) => Promise<void>;
  /** Stops the daemon and deletes its folder. */
  remove: () => Promise<void>;
}

function findCommand(): [string, ...string[]] {
  if (process.env.HTTP_MCP_BIN) return [process.env.HTTP_MCP_BIN];
  if (!spawnSync("http-mcp", ["--version"]).error) return ["http-mcp"];
  console.log("http-mcp is not on PATH, so cargo builds it. The first time takes some minutes.");
  const manifest = fileURLToPath(new URL("../../../Cargo.toml", import.meta.url));
  return ["cargo", "run", "--quiet", "--manifest-path", manifest, "--bin", "http-mcp", "--"];
}

export async function privateDaemon(): Promise<Daemon> {
  const [program, ...prefix] = findCommand();
  const home = await mkdtemp(join(tmpdir(), "http-mcp-"));
  const env = { ...process.env, HTTP_MCP_HOME: home };

  async function run(...args: string[]): Promise<string> {
    const { stdout } = await promisify(execFile)(program, [...prefix, ...args], { env });
    return stdout.trim();
  }

  return {
    home,
    run,
    configure: (toml) => writeFile(join(home, "config.toml"), toml, { mode: 0o600 }),
    async show(...args) {
      const command = spawn(program, [...prefix, ...args], { env, stdio: ["ignore", "inherit", "inherit"] });
      const [status] = await once(command, "exit");
      if (status !== 0) throw new Error(`http-mcp ${args.join(" ")} failed with status ${status}`);
    },
    async remove() {
      // It may never have started.
      await run("stop").catch(() => {});
      await rm(home, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
