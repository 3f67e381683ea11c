import assert from "node:assert/strict";
import { once } from "node:events";
import { after, test } from "node:test";
import { hasFocus, killDaemon, openConsole, repeat, SCREENS, startAgent } from "./console-page.js";
import { plainOrigin } from "./origin.js";
import { allowing, launchBrowser, PATIENCE, startDaemon } from "./support.js";

const target = await plainOrigin();
const browser = await launchBrowser();
after(() => Promise.all([browser.close(), target.close()]));

const slow = { url: `${target.origin}/slow`, timeout: PATIENCE.timeout * 10 };

async function start(t, screen) {
  const daemon = await startDaemon(["console"], allowing(target));
  const tab = await openConsole(t, browser, await daemon.run("open"), screen);
  const call = await startAgent(t, daemon);
  // A daemon that is asked to stop would wait for the endless downloads.
  t.after(() => killDaemon(daemon).then(daemon.remove, daemon.remove));
  /** The errors of the downloads that have ended. */
  const endings = [];
  const download = () =>
    call(slow).then(
      ({ error }) => endings.push(error),
      () => {},
    );
  return { ...tab, daemon, call, download, endings, cancels: tab.page.getByRole("button", { name: /^Cancel/ }) };
}

test("a live call shows its progress, and the keyboard cancels it", PATIENCE, async (t) => {
  const { page, panel, download, endings, cancels, tabTo } = await start(t);
  const closed = target.nextClose();
  const ended = download();
  await tabTo(cancels);
  const before = await panel("Live calls").getByText("of 1.0 MiB").textContent();
  await panel("Live calls").getByText("of 1.0 MiB").filter({ hasNotText: before }).waitFor();
  assert.ok(await hasFocus(cancels), "a refresh keeps the focus");

  await page.keyboard.press("Enter");
  assert.deepEqual(await closed, { complete: false });
  await ended;
  assert.deepEqual(endings, ["cancelled"]);
  await panel("Live calls").getByText("Nothing in flight").waitFor();
  await panel("History").getByText("cancelled").waitFor();
});

for (const [width, screen] of Object.entries(SCREENS)) {
  test(`on a ${width}, clicking Cancel again and again ends one download of three`, PATIENCE, async (t) => {
    const { page, panel, download, endings, cancels, refreshed } = await start(t, screen);
    for (let count = 0; count < 3; count++) void download();
    await panel("Live calls").getByText("of 1.0 MiB").nth(2).waitFor();
    const places = () => Promise.all([0, 1, 2].map((index) => cancels.nth(index).boundingBox()));
    await cancels.first().hover();
    const before = await places();

    await cancels.first().dblclick({ delay: 100 });
    await panel("Live calls").getByText("ended").waitFor();
    assert.deepEqual(await places(), before);
    await page.mouse.click(before[0].x + 5, before[0].y + 5);
    await refreshed();
    assert.deepEqual(endings, ["cancelled"]);

    await page.mouse.move(0, 0);
    await cancels.nth(2).waitFor({ state: "detached" });
  });
}

test("a job's button stays under the pointer while the panels above it fill", PATIENCE, async (t) => {
  const { panel, call, download, refreshed } = await start(t);
  await call({ ...slow, background: true });
  const cancel = panel("Background jobs").getByRole("button", { name: "Cancel" });
  await cancel.hover();
  const [place, id] = [await cancel.boundingBox(), await cancel.getAttribute("data-id")];
  for (let count = 0; count < 3; count++) void download();
  await call({ ...slow, background: true });
  for (let round = 0; round < 3; round++) await refreshed();
  assert.deepEqual(await panel("Background jobs").locator(`[data-id="${id}"]`).boundingBox(), place);
});

test("a phone's tap holds the rows for a moment, and not for good", PATIENCE, async (t) => {
  const { page, panel, download, endings, cancels } = await start(t, SCREENS.phone);
  for (let count = 0; count < 2; count++) void download();
  await panel("Live calls").getByText("of 1.0 MiB").nth(1).waitFor();
  const { x, y } = await cancels.first().boundingBox();
  const device = await page.context().newCDPSession(page);
  async function tap() {
    await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x: x + 9, y: y + 9 }] });
    await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  }
  await tap();
  await panel("Live calls").getByText("ended").waitFor();
  await tap();
  await cancels.nth(1).waitFor({ state: "detached" });
  assert.deepEqual(endings, ["cancelled"]);
});

test("a button from before a restart cannot cancel the new daemon's call", PATIENCE, async (t) => {
  const { page, daemon, download, cancels } = await start(t);
  await daemon.configure(daemon.config.replace("127.0.0.1:0", new URL(daemon.origin).host));
  void download();
  await cancels.waitFor();
  const stale = await (await page.waitForResponse("**/api/state")).json();
  await page.route("**/api/state", (route) => route.fulfill({ json: stale }));
  await killDaemon(daemon);

  await daemon.run("open");
  const call = await startAgent(t, daemon);
  const arrived = once(target.server, "request");
  call(slow).catch(() => {});
  await arrived;
  await cancels.click();
  await page.getByText("It had already ended.").waitFor();
});

test("jobs that were cancelled, got a 500 or were cut off by a crash each say so", PATIENCE, async (t) => {
  const { page, panel, daemon, call, cancels } = await start(t);
  const job = (path) => panel("Background jobs").getByRole("listitem").filter({ hasText: path });
  const closed = target.nextClose();
  await call({ ...slow, background: true });
  await cancels.click();
  assert.deepEqual(await closed, { complete: false });
  await job("/slow").getByText("cancelled").waitFor();

  await call({ method: "POST", url: `${target.origin}/broken`, background: true });
  await job("/broken").getByText("500", { exact: true }).waitFor();

  const arrived = once(target.server, "request");
  await call({ method: "POST", url: `${target.origin}/silent`, background: true });
  await arrived;
  await job("/silent").getByText(/started [1-9]/).waitFor();
  await killDaemon(daemon);
  await page.goto(await daemon.run("open"));
  await job("/silent").getByText("outcome unknown").waitFor();
  await panel("History").getByRole("row", { name: "outcome unknown" }).click();
  await panel("History").getByText("Reason").waitFor();
});

test("2,000 finished jobs do not slow typing", { timeout: PATIENCE.timeout * 3 }, async (t) => {
  const { page, panel, call, refreshed } = await start(t);
  await repeat(2000, () => call({ url: `${target.origin}/hello`, background: true }));
  const more = panel("Background jobs").getByRole("button", { name: "Show more of 2000" });
  await more.waitFor();
  await refreshed();
  await page.evaluate(() => {
    window.longestTask = 0;
    new PerformanceObserver((tasks) => {
      window.longestTask = Math.max(window.longestTask, ...tasks.getEntries().map((task) => task.duration));
    }).observe({ type: "longtask" });
  });
  await page.locator("[type=search]").focus();
  await page.keyboard.type("hello agent 200", { delay: 100 });
  const longest = await page.evaluate(() => window.longestTask);
  t.diagnostic(`the longest task took ${longest} ms`);
  assert.ok(longest < 500);

  assert.equal(await panel("Background jobs").getByRole("listitem").count(), 50);
  await more.click();
  assert.equal(await panel("Background jobs").getByRole("listitem").count(), 100);
});

test("a daemon that drains says so, and once it is gone the timers and buttons stop", PATIENCE, async (t) => {
  const { page, panel, daemon, download, cancels, refreshed } = await start(t);
  void download();
  await cancels.waitFor();
  const { pid } = JSON.parse(await daemon.run("status", "--json"));
  process.kill(pid, "SIGTERM");
  await page.getByRole("alert").getByText("The daemon is stopping").waitFor();
  assert.equal(await page.getByText("live", { exact: true }).count(), 0);

  process.kill(pid, "SIGKILL");
  await page.getByRole("alert").getByText("The daemon has stopped. To start it again, run: http-mcp open").waitFor();
  const frozen = await panel("Live calls").innerText();
  for (let round = 0; round < 2; round++) await refreshed();
  assert.equal(await panel("Live calls").innerText(), frozen);
  assert.ok(await cancels.isDisabled());
  assert.equal(await page.getByText("offline").count(), 1);
});
