// A plain HTTP server for the `http` tool to call.

import { once } from "node:events";
import { serve } from "./support.js";

export const ACCESS_TOKEN = "access-token-that-stays-hidden";
export const HOSTILE = "<img/src=x/onerror=alert(1)><b>bold</b>";

const ROUTES = {
  "/hello": (response) =>
    response.writeHead(200, { "content-type": "text/plain", "set-cookie": "id=cookie-value" }).end("hello"),
  "/token": (response) =>
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ access_token: ACCESS_TOKEN, token_type: "Bearer", expires_in: 3600, scope: HOSTILE })),
  "/broken": (response) => response.writeHead(500).end(),
  "/silent": () => {},
  // Far too long to finish, so that only a cancel ends it.
  "/slow": (response) => {
    response.writeHead(200, { "content-type": "text/plain", "content-length": 1 << 20 });
    const drip = setInterval(() => response.write("x".repeat(100)), 50);
    response.on("close", () => clearInterval(drip));
  },
};

export async function plainOrigin() {
  const origin = await serve((request, response) =>
    ROUTES[request.url] ? ROUTES[request.url](response) : response.writeHead(404).end(),
  );
  return {
    ...origin,
    /** Resolves when the next request's connection closes, with whether its response was complete. */
    async nextClose() {
      const [, response] = await once(origin.server, "request");
      await once(response, "close");
      return { complete: response.writableEnded };
    },
  };
}
