// An OpenAI-compatible chat API, reached through the relay, which holds the provider's key.

import { z } from "zod";
import { type Database, QUERY_TOOL } from "./database.ts";
import { relayFetch } from "./relay.ts";

/** Set when the page is built. */
declare const MODEL_NAME: string | null;
export const modelName = MODEL_NAME;

const LONGEST_REASON = 500;

/** The model proposes a query, or only talks. */
export type Answer = { sql: string } | { remark: string };

const ToolCall = z.object({ function: z.object({ name: z.string(), arguments: z.string() }) });
const Message = z.object({
  content: z.string().nullish(),
  refusal: z.string().nullish(),
  tool_calls: z.array(ToolCall).nullish(),
});
const Completion = z.object({ choices: z.array(z.object({ message: Message, finish_reason: z.string().nullish() })) });
/** Providers differ in where they put the reason for an error. */
const Reason = z.union([
  z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error.message),
  z.object({ message: z.string() }).transform(({ message }) => message),
  z.object({ error: z.string() }).transform(({ error }) => error),
]);
const QueryArguments = z.object({ sql: z.string() });

export async function askModel(question: string, database: Database, signal: AbortSignal): Promise<Answer> {
  const response = await relayFetch("The model's API", "/relay/model", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(chatRequest(question, database)),
    signal,
  });
  const body = await response.text();
  if (!response.ok) throw new Error(`The model's API answered ${response.status}. ${reasonIn(body)}`);
  const choice = Completion.safeParse(parseJson(body)).data?.choices[0];
  if (!choice) throw new Error(`The model's API sent something other than a chat completion. ${reasonIn(body)}`);
  const { content, refusal, tool_calls } = choice.message;
  const call = tool_calls?.[0]?.function;
  if (!call) {
    if (refusal) throw new Error(`The model refused: ${refusal}`);
    if (content?.trim()) return { remark: content };
    throw new Error(`The model gave no query and no words. Its reason to stop: ${choice.finish_reason ?? "none"}`);
  }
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

function reasonIn(body: string): string {
  return (Reason.safeParse(parseJson(body)).data ?? body).slice(0, LONGEST_REASON);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
