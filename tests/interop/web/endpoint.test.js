// Our own tools at /mcp, from a page.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { plainOrigin } from "./origin.js";
import { allowing, ERAS, launchBrowser, PATIENCE, startDaemon } from "./support.js";
import { clientTab } from "./tab.js";

const target = await plainOrigin();
// Far beyond the tests' patience, so that a timeout cannot pass for a cancel.
const timeout = PATIENCE.timeout * 10;
const daemon = await startDaemon(["mcp"], allowing(target));
const browser = await launchBrowser();
after(() => Promise.all([daemon.remove(), browser.close(), target.close()]));

async function get(t, era, path) {
  const tab = await clientTab(t, browser, daemon.origin);
  const call = { name: "http", arguments: { url: target.origin + path, timeout } };
  await tab.start({ url: `${daemon.origin}/mcp`, key: daemon.key, era, call });
  return tab;
}

for (const era of ERAS) {
  test(`${era}: a call to /mcp returns the response`, PATIENCE, async (t) => {
    const { kind, value } = (await (await get(t, era, "/hello")).outcome()).at(-1);
    assert.equal(kind, "result", value);
    const { status, body } = JSON.parse(value);
    assert.deepEqual([status, body], [200, "hello"]);
  });

  test(`${era}: a slow call reports rising progress, and cancel closes its connection`, PATIENCE, async (t) => {
    const closed = target.nextClose();
    const tab = await get(t, era, "/slow");
    await tab.seen(2);
    await tab.press("Cancel");
    assert.deepEqual(await closed, { complete: false });
    const [first, second] = await tab.outcome();
    assert.deepEqual([first.kind, second.kind], ["progress", "progress"]);
    assert.ok(second.value > first.value);
  });
}

test("2026-07-28: closing the tab closes the call's connection", PATIENCE, async (t) => {
  const closed = target.nextClose();
  const tab = await get(t, "2026-07-28", "/slow");
  await tab.seen(1);
  await tab.page.close();
  assert.deepEqual(await closed, { complete: false });
});
