import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { createInterface } from "node:readline";

/** Starts the example as `npm start` does, with only the model settings given. */
export async function startExample(settings = {}) {
  const child = spawn(process.execPath, ["--import", "tsx", "server/start.ts"], {
    cwd: new URL("..", import.meta.url),
    env: { ...process.env, MODEL_URL: "", MODEL_NAME: "", MODEL_KEY: "", ...settings },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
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

  const link = /http:\S+#key=\S+/;
  return {
    link: await printed(link),
    log,
    printed,
    freshLink() {
      child.stdin.write("\n");
      return printed(link);
    },
    async stop() {
      child.kill("SIGINT");
      return (await exited)[0];
    },
  };
}
