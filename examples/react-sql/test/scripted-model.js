import { json } from "node:stream/consumers";
import { serve } from "./loopback.js";

const completion = (message) => ({ status: 200, body: { choices: [{ message: { role: "assistant", ...message } }] } });

export const says = (content) => completion({ content });

export const refuses = (refusal) => completion({ content: null, refusal });

export const fails = (status, body) => ({ status, body });

export const callsTool = (name, args) =>
  completion({ content: null, tool_calls: [{ id: "call_1", type: "function", function: { name, arguments: args } }] });

export const proposes = (sql) => callsTool("query", JSON.stringify({ sql }));

/** An OpenAI-compatible server that gives the replies pushed to `script`, in order, and with none left stays silent. */
export async function scriptedModel() {
  const [script, received] = [[], []];
  const server = await serve(async (request, response) => {
    received.push({ path: request.url, headers: request.headers, body: await json(request) });
    const reply = script.shift();
    if (reply) response.writeHead(reply.status, { "content-type": "application/json" }).end(JSON.stringify(reply.body));
  });
  return { ...server, script, received };
}
