// The relay's yardstick: the plainest Node proxy, with keep-alive and no checks.
// Usage: node node-pipe.mjs PORT UPSTREAM_ORIGIN
import http from "node:http";

const [port, upstream] = process.argv.slice(2);
const { hostname, port: upstreamPort } = new URL(upstream);
const agent = new http.Agent({ keepAlive: true });

http
  .createServer((request, response) => {
    const { method, url: path, headers } = request;
    const forwarded = http.request({ agent, hostname, port: upstreamPort, method, path, headers }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers);
      reply.pipe(response);
    });
    forwarded.on("error", () => response.destroy());
    request.pipe(forwarded);
  })
  .listen(Number(port), "127.0.0.1");
