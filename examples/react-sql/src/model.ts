// An OpenAI-compatible chat API, reached through the relay, which holds the provider's key.

import { z } from "zod";
import { type Database, QUERY_TOOL } from "./database.ts";
import { relayFetch } from "./relay.ts";

/** Set when the page is built. */
declare const MODEL_NAME: string | null;
export const modelName = MODEL_NAME;

/** The model proposes a query, or says why it has none. */
export type Answer = { sql: string } | { remark: string };

const ToolCall = z.object({ function: z.object({ name: z.string(), arguments: z.string() }) });
const Message = z.object({ content: z.string().nullish(), tool_calls: z.array(ToolCall).nullish() });
const Completion = z.object({ choices: z.array(z.object({ message: Message })) });
const QueryArguments = z.object({ sql: z.string() });

export async function askModel(question: string, database: Database, signal: AbortSignal): Promise<Answer> {
  const response = await relayFetch("/relay/model", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(chatRequest(question, database)),
    signal,
  });
  if (!response.ok) throw new Error(`The model's API answered ${response.status}. ${await reasonOf(response)}`);
  const message = Completion.safeParse(parseJson(await response.text())).data?.choices[0]?.message;
  if (!message) throw new Error("The model's API sent something other than a chat completion.");
  const call = message.tool_calls?.[0]?.function;
  if (!call) return { remark: message.content || "The model proposed no query." };
  if (call.name !== QUERY_TOOL) throw new Error(`The model asked for a tool that does not exist: ${call.name}`);
  const proposal = QueryArguments.safeParse(parseJson(call.arguments));
  if (!proposal.success) throw new Error("The model called the tool without any SQL. Try asking again.");
  return proposal.data;
}

function chatRequest(question: string, { schema, tools }: Database): object {
  const instructions = `Answer by calling ${QUERY_TOOL} once, with readable column names. The schema is:\n\n${schema}`;
  return {
    model: modelName,
    messages: [
      { role: "system", content: instructions },
      { role: "user", content: question },
    ],
    tools: tools.map(({ name, description, inputSchema }) => ({
      type: "function",
      function: { name, description, parameters: inputSchema },
    })),
  };
}

/** Providers say `{error: {message}}`; the relay says `{error, message}`. */
async function reasonOf(response: Response): Promise<string> {
  const body = await response.json().catch(() => null);
  return String(body?.error?.message ?? body?.message ?? "");
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
