import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { acceptedContent, inputRequired } from "@modelcontextprotocol/server";
import { everything } from "./everything.js";
import { HOSTS, newBridge, newHost } from "./hosts.js";
import { PATIENCE } from "./support.js";
import { statelessServer, textResult } from "./upstreams.js";

const FORM = { name: "Ada" };
const DOCUMENT = "demo://resource/static/document/architecture.md";
const LONG = "trigger-long-running-operation";
// What tells the eras apart on the wire. `execution` belongs to 2025-11-25's tasks.
const ENVELOPE = new Set(["_meta", "resultType", "ttlMs", "cacheScope", "execution"]);

const bare = (value) => JSON.parse(JSON.stringify(value, (key, inner) => (ENVELOPE.has(key) ? undefined : inner)));
const refusal = (promise) => promise.then(assert.fail, ({ code, message }) => ({ code, message }));

/** The stateless client reports each round of input as progress of its own, with no `total`. */
const fromServer = (onprogress) => (report) => report.total && onprogress(report);

async function until(what, find) {
  for (const deadline = Date.now() + 15_000; Date.now() < deadline; await sleep(10)) {
    const found = find();
    if (found) return found;
  }
  assert.fail(`waited in vain for ${what}`);
}

const notified = (host, method) => until(method, () => host.notifications.find((each) => each.method === method));

async function asking(host, method, call) {
  const result = await host.call(call);
  const asked = host.asked.filter((request) => request.method === method);
  assert.equal(asked.length, 1, JSON.stringify(result));
  return { asked, result };
}

/** Each gives what a host got, which must not depend on the way that it came. */
const FEATURES = {
  async identity({ client }) {
    const { tools, prompts, resources, completions } = client.getServerCapabilities();
    return [client.getServerVersion(), client.getInstructions(), { tools, prompts, resources, completions }];
  },
  async tools({ client, call }) {
    return [
      await client.listTools(),
      await call({ name: "echo", arguments: { message: 'é "世界"\n\u2028😀'.repeat(20_000) } }),
      await call({ name: "get-tiny-image", arguments: {} }),
      await call({ name: "get-structured-content", arguments: { location: "Chicago" } }),
      await call({ name: "get-sum", arguments: { a: "not a number" } }),
    ];
  },
  async resources({ client }) {
    return [
      await client.listResources(),
      await client.listResourceTemplates(),
      await client.readResource({ uri: DOCUMENT }),
      await refusal(client.readResource({ uri: "demo://nothing" })),
    ];
  },
  async prompts({ client }) {
    const ref = { type: "ref/prompt", name: "completable-prompt" };
    return [
      await client.listPrompts(),
      await client.getPrompt({ name: "args-prompt", arguments: { city: "Zürich" } }),
      await client.complete({ ref, argument: { name: "department", value: "E" } }),
      await refusal(client.getPrompt({ name: "nothing" })),
    ];
  },
  async progress(host) {
    const reports = [];
    const onprogress = fromServer((report) => reports.push({ report, at: performance.now() }));
    const result = await host.call({ name: LONG, arguments: { duration: 1.2, steps: 4 } }, { onprogress });
    assert.ok(performance.now() - reports[0].at > 300, "progress was held back until the result");
    // The last report comes with the result, and the clients drop it if both arrive in one read.
    host.complaints.length = 0;
    return [reports.slice(0, 3).map(({ report }) => report), result];
  },
  async cancellation(host, { requests }) {
    const controller = new AbortController();
    const options = { signal: controller.signal, onprogress: fromServer(() => controller.abort("Enough")) };
    await assert.rejects(host.call({ name: LONG, arguments: { duration: 600, steps: 1200 } }, options), /Enough/);
    const sent = (method) => requests.map(({ message }) => message).filter((message) => message?.method === method);
    const { params } = await until("the server to be told", () => sent("notifications/cancelled")[0]);
    assert.deepEqual(
      sent("tools/call").map(({ id }) => id),
      [params.requestId],
    );
    const result = await host.call({ name: "echo", arguments: { message: "still here" } });
    // This tool ignores cancellation, and its further progress is unknown to the client.
    host.complaints.length = 0;
    return result;
  },
  sampling: (host) =>
    asking(host, "sampling/createMessage", { name: "trigger-sampling-request", arguments: { prompt: "Why?" } }),
  elicitation: (host) => asking(host, "elicitation/create", { name: "trigger-elicitation-request", arguments: {} }),
  roots: (host) => host.call({ name: "get-roots-list", arguments: {} }, { timeout: 15_000 }),
  async "list changes"(host) {
    if (host.stateless) await host.client.listen({ resourcesListChanged: true });
    await host.client.listResources();
    await host.call({ name: "gzip-file-as-resource", arguments: { name: "new.gz", data: "data:,hello" } });
    await notified(host, "notifications/resources/list_changed");
    const { resources } = await host.client.listResources();
    assert.ok(resources.some(({ name }) => name === "new.gz"));
    return resources;
  },
  async "resource updates"(host) {
    if (host.stateless) await host.client.listen({ resourceSubscriptions: [DOCUMENT] });
    else await host.client.subscribeResource({ uri: DOCUMENT });
    await host.call({ name: "toggle-subscriber-updates", arguments: {} });
    const { params } = await notified(host, "notifications/resources/updated");
    await host.call({ name: "toggle-subscriber-updates", arguments: {} });
    return params;
  },
};

async function bridged(t, name, bridge) {
  const host = newHost(name, FORM);
  t.after(() => host.client.close());
  await host.connectThrough(bridge);
  return host;
}

const summary = ({ method, url, message, status }) =>
  `${method} ${url} ${message ? (message.method ?? "(response)") : ""} -> ${status}`;

/** Runs `check`, and beside its failure shows what the server was sent meanwhile. */
async function watching(t, { requests }, check) {
  requests.length = 0;
  try {
    return await check();
  } catch (error) {
    t.diagnostic(`the server saw: ${requests.map(summary).join("; ")}`);
    throw error;
  }
}

for (const transport of ["http", "sse"]) {
  describe(`server-everything over ${transport}`, () => {
    let server, bridge;
    before(async () => {
      server = await everything(transport);
      bridge = await newBridge(server.url);
    });
    after(() => Promise.all([bridge.remove(), server.close()]));

    async function directly(t, name, feature) {
      // server-everything speaks only 2025-11-25, so the stateless client is held to what it gets in that era.
      const host = newHost(name.replace("-stateless", ""), FORM);
      t.after(() => host.client.close());
      await host.connectDirectly(transport, server.url);
      // What is sent before the client's own stream opens is lost.
      await until("its stream", () => server.requests.some(({ method, status }) => method === "GET" && status));
      return bare(await feature(host, server));
    }

    for (const name of HOSTS) {
      for (const [title, feature] of Object.entries(FEATURES)) {
        test(`${name} gets the same through connect as directly: ${title}`, PATIENCE, async (t) => {
          const expected = await watching(t, server, () => directly(t, name, feature));
          await watching(t, server, async () => {
            const host = await bridged(t, name, bridge);
            assert.deepEqual(bare(await feature(host, server)), expected);
            assert.deepEqual(host.complaints, []);
          });
        });
      }

      // Over Streamable HTTP it answers an unknown session with 400, not 404, and over HTTP+SSE not at all.
      test(`${name} carries on after the server restarts`, PATIENCE, (t) =>
        watching(t, server, async () => {
          const host = await bridged(t, name, bridge);
          const echo = async () => bare(await host.call({ name: "echo", arguments: { message: "hello" } }));
          const first = await echo();
          await server.restart();
          assert.deepEqual(await echo(), first);
        }),
      );
    }
  });
}

describe("a server that speaks only 2026-07-28", () => {
  const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
  const question = { message: "Who is there?", requestedSchema };
  let server, bridge, stopped;
  const tools = {
    greet({ inputResponses }) {
      const entered = acceptedContent(inputResponses, "who");
      if (entered) return textResult(`Hello, ${entered.name}`);
      return inputRequired({ inputRequests: { who: inputRequired.elicit(question) } });
    },
    async work({ signal, progress }) {
      signal.addEventListener("abort", () => (stopped = true));
      await progress(1, 2);
      await sleep(PATIENCE.timeout, undefined, { signal });
      return textResult("finished");
    },
  };
  before(async () => {
    server = await statelessServer(tools);
    bridge = await newBridge(`${server.origin}/mcp`);
  });
  after(() => Promise.all([bridge.remove(), server.close()]));

  for (const name of HOSTS) {
    test(`${name} answers its elicitation`, PATIENCE, async (t) => {
      const host = await bridged(t, name, bridge);
      const { asked, result } = await asking(host, "elicitation/create", { name: "greet" });
      assert.partialDeepStrictEqual(asked[0].params, question);
      assert.deepEqual(bare(result), textResult("Hello, Ada"));
      assert.deepEqual(host.complaints, []);
    });

    test(`${name} sees progress, and cancels`, PATIENCE, async (t) => {
      stopped = false;
      const host = await bridged(t, name, bridge);
      const controller = new AbortController();
      const options = { signal: controller.signal, onprogress: () => controller.abort("Enough") };
      await assert.rejects(host.call({ name: "work" }, options), /Enough/);
      await until("the handler to be stopped", () => stopped);
    });

    test(`${name} hears that its tools changed`, PATIENCE, async (t) => {
      const host = await bridged(t, name, bridge);
      assert.ok(host.client.getServerCapabilities().tools.listChanged);
      if (host.stateless) await host.client.listen({ toolsListChanged: true });
      // A host of the older era cannot tell when connect has begun to listen for it.
      const changes = setInterval(() => server.notify.toolsChanged(), 50);
      t.after(() => clearInterval(changes));
      await notified(host, "notifications/tools/list_changed");
    });
  }
});
