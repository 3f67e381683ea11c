// The reference server as its makers ship it, behind a proxy that keeps what it is sent.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { request as send } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { serve } from "./support.js";

const PROGRAM = join(import.meta.dirname, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const TRANSPORTS = { http: ["streamableHttp", "/mcp"], sse: ["sse", "/sse"] };

/** `transport` is `http` or `sse`. `requests` has each request's `method`, `url`, `status` and JSON-RPC `message`. */
export async function everything(transport) {
  const [mode, path] = TRANSPORTS[transport];
  const folder = await mkdtemp(join(tmpdir(), "everything-"));
  // Given a port, it would listen on every interface.
  const socketPath = join(folder, "socket");
  let child;

  async function start() {
    await rm(socketPath, { force: true });
    const options = { env: { PORT: socketPath }, stdio: ["ignore", "ignore", "pipe"] };
    child = spawn(process.execPath, [PROGRAM, mode], options);
    await new Promise((resolve, reject) => {
      child.stderr.on("data", (text) => String(text).includes(socketPath) && resolve());
      child.on("exit", (code) => reject(new Error(`server-everything exited with ${code}`)));
    });
  }

  async function stop() {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  const requests = [];
  const proxy = await serve(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request).catch(() => "");
    const seen = { method, url, message: body.length > 0 ? JSON.parse(body) : undefined };
    requests.push(seen);
    const onward = send({ socketPath, method, path: url, headers, agent: false }, (reply) => {
      seen.status = reply.statusCode;
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on("error", () => response.destroy()).end(body);
    response.on("close", () => onward.destroy());
  });
  await start();
  return {
    url: proxy.origin + path,
    requests,
    restart: () => stop().then(start),
    async close() {
      proxy.close();
      await stop();
      await rm(folder, { recursive: true });
    },
  };
}
