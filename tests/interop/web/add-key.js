// Preloaded into the conformance suite, which has no option for a header: adds the key to its requests for one origin.

import { subscribe } from "node:diagnostics_channel";

const { KEYED_ORIGIN, KEY } = process.env;

subscribe("undici:request:create", ({ request }) => {
  if (new URL(request.origin).origin === KEYED_ORIGIN) request.addHeader("authorization", `Bearer ${KEY}`);
});
subscribe("http.client.request.created", ({ request }) => {
  if (`http://${request.getHeader("host")}` === KEYED_ORIGIN) request.setHeader("authorization", `Bearer ${KEY}`);
});
