import { execFileSync, spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** Starts the example as `npm start` does, with only the model settings given. */
export async function startExample(settings = {}) {
  const scratch = await mkdtemp(join(tmpdir(), "react-sql-"));
  const child = spawn(process.execPath, ["server/start.ts"], {
    cwd: new URL("..", import.meta.url),
    env: { ...process.env, MODEL_URL: "", MODEL_NAME: "", MODEL_KEY: "", TMPDIR: scratch, ...settings },
    stdio: ["pipe", "pipe", "inherit"],
    // Its own process group, as at a terminal.
    detached: true,
  });
  const exited = once(child, "exit");
  // A signal that ends the tests no longer reaches it.
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => {
      child.kill(signal);
      process.exit(1);
    });
  }
  const output = createInterface({ input: child.stdout });
  const log = [];
  output.on("line", (line) => log.push(line));

  /** The match in the next line printed that has one. */
  async function printed(pattern) {
    for await (const [line] of on(output, "line", { close: ["close"] })) {
      if (pattern.test(line)) return line.match(pattern)[0];
    }
    throw new Error(`The example exited without printing ${pattern}`);
  }

  const linkPattern = /http:\S+#key=\S+/;
  const link = await printed(linkPattern);
  const home = join(scratch, (await readdir(scratch)).find((name) => name.startsWith("http-mcp-")));
  return {
    link,
    home,
    log,
    printed,
    freshLink() {
      child.stdin.write("\n");
      return printed(linkPattern);
    },
    async editConfig(edit) {
      const path = join(home, "config.toml");
      await writeFile(path, edit(await readFile(path, "utf8")));
    },
    killDaemon() {
      const env = { ...process.env, HTTP_MCP_HOME: home };
      const status = execFileSync(process.env.HTTP_MCP_BIN ?? "http-mcp", ["status", "--json"], { env });
      process.kill(JSON.parse(status).pid, "SIGKILL");
    },
    /** Presses Ctrl-C, and gives the exit status. */
    async interrupt() {
      if (child.exitCode === null) process.kill(-child.pid, "SIGINT");
      return (await exited)[0];
    },
    async stop() {
      await this.interrupt();
      await rm(scratch, { recursive: true, force: true });
    },
  };
}
