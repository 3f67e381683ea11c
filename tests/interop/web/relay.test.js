import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { ERAS, launchBrowser, mcpProfile, PATIENCE, sent, serve, startDaemon } from "./support.js";
import { clientTab } from "./tab.js";
import { sessionServer, statelessServer, textResult } from "./upstreams.js";

const [SESSIONS, STATELESS] = ERAS;
const STEPS = 5;
const STEP_MS = 500;

/** The call being tested: how many steps it has `done`, and what it waits for `afterStep`. */
let run;

/** Resolves with the way that the next call ends. */
const newRun = () => new Promise((end) => (run = { done: 0, end }));

async function work({ signal, progress }) {
  const mine = run;
  while (mine.done < STEPS && !signal.aborted) {
    await sleep(STEP_MS);
    mine.done += 1;
    // With its stream gone, an SDK may refuse to send.
    await progress(mine.done, STEPS).catch(() => {});
    await mine.afterStep?.(mine.done);
  }
  mine.end({ cancelled: signal.aborted, done: mine.done });
  return textResult("finished");
}

const upstreams = { [SESSIONS]: await sessionServer({ work }), [STATELESS]: await statelessServer({ work }) };
const otherSite = await serve(async ({ url }, response) => {
  const [file, type] = url === "/" ? ["index.html", "text/html"] : ["client.js", "text/javascript"];
  response.writeHead(200, { "content-type": type }).end(await readFile(join(daemon.site, file)));
});
const daemon = await startDaemon(
  ERAS.map((era) => `relay:${era}`),
  `origins = ["${otherSite.origin}"]\n${ERAS.map((era) => mcpProfile(era, upstreams[era])).join("")}`,
);
const browser = await launchBrowser();
after(() =>
  Promise.all([daemon.remove(), ...[browser, otherSite, ...Object.values(upstreams)].map((each) => each.close())]),
);

async function startWork(t, era, { from = daemon.origin, ...options } = {}) {
  const tab = await clientTab(t, browser, from);
  const ended = newRun();
  upstreams[era].requests.length = 0;
  await tab.start({ url: `${daemon.origin}/relay/${era}`, key: daemon.key, era, call: { name: "work" }, ...options });
  return { ...tab, ended };
}

test("a direct cross-origin call to an SDK 1.30 server is stopped at the preflight", PATIENCE, async (t) => {
  const upstream = upstreams[SESSIONS];
  const tab = await startWork(t, SESSIONS, { url: `${upstream.origin}/mcp`, key: null });
  const [{ kind, value }] = await tab.outcome();
  assert.deepEqual([kind, value], ["error", "Failed to fetch"]);
  assert.deepEqual(
    upstream.requests.map(({ method }) => method),
    ["OPTIONS"],
  );
  assert.match(tab.errors.join("\n"), /blocked by CORS policy: Response to preflight request/);
});

for (const era of ERAS) {
  test(
    `${era}: through the relay, five progress events arrive apart in time, before the result`,
    PATIENCE,
    async (t) => {
      const tab = await startWork(t, era);
      // No step starts until the page has seen the one before, so a relay that buffered would hang here.
      run.afterStep = tab.seen;
      const events = await tab.outcome();
      assert.deepEqual(
        events.map(({ value }) => value),
        [1, 2, 3, 4, 5, "finished"],
      );
      for (let step = 1; step < STEPS; step++) assert.ok(events[step].at - events[step - 1].at > STEP_MS * 0.9);
      for (const { headers } of upstreams[era].requests) assert.equal(headers.authorization, undefined);
      assert.equal(upstreams[era].requests.at(-1).headers["mcp-protocol-version"], era);
    },
  );

  test(`${era}: a page on a listed origin gets through its preflight`, PATIENCE, async (t) => {
    const tab = await startWork(t, era, { from: otherSite.origin });
    assert.equal((await tab.outcome()).at(-1).value, "finished");
  });

  for (const [how, stop, pageNotifies] of [
    ["pressing cancel", (tab) => tab.press("Cancel"), era === SESSIONS],
    ["dropping the stream", (tab) => tab.press("Disconnect"), false],
    ["closing the tab", (tab) => tab.page.close(), false],
  ]) {
    test(`${era}: ${how} stops the upstream handler within one step`, PATIENCE, async (t) => {
      const tab = await startWork(t, era);
      await tab.seen(1);
      await stop(tab);
      const doneWhenStopped = run.done;
      const { cancelled, done } = await tab.ended;
      assert.ok(cancelled && done <= doneWhenStopped + 1, `stopped at step ${doneWhenStopped}, ended at ${done}`);
      assert.equal(sent(tab.requests, "notifications/cancelled").length, Number(pageNotifies));
    });
  }
}

test(`${SESSIONS}: without the relay's notice, the same server runs on after a disconnect`, PATIENCE, async (t) => {
  const ended = newRun();
  const client = new Client({ name: "direct", version: "1.0.0" });
  t.after(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(`${upstreams[SESSIONS].origin}/mcp`)));
  await assert.rejects(client.callTool({ name: "work" }, { onprogress: () => client.close() }), /closed/i);
  assert.deepEqual(await ended, { cancelled: false, done: STEPS });
});
