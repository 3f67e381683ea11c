import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { openConsole, repeat, SCREENS, startAgent } from "./console-page.js";
import { launchBrowser, PATIENCE, serve, startDaemon } from "./support.js";

const CALLS = 10_000;
/** The tests' own calls must not push the first out of the history. */
const SPARE = 10;

const shop = await serve(({ url }, response) => {
  if (url.startsWith("/invoices")) response.writeHead(302, { location: "/archive" }).end();
  else if (url !== "/archive") response.writeHead(url === "/items/7" ? 404 : 200).end("{}");
});
const daemon = await startDaemon(["relay:shop"], `rate = "100000/s"\n[profile.shop]\nbase_url = "${shop.origin}"`);
const browser = await launchBrowser();
after(() => Promise.all([daemon.remove(), browser.close(), shop.close()]));

const relay = (path, method) =>
  fetch(`${daemon.origin}/relay/shop${path}`, { method, headers: { authorization: `Bearer ${daemon.key}` } }).then(
    (response) => response.text(),
  );

before(async (t) => {
  const call = await startAgent(t, daemon, "accountant");
  const sent = { query: { quarter: "query-value" }, headers: { "x-ledger": "header-value" } };
  assert.equal((await call({ profile: "shop", url: "/invoices", timeout: 500, ...sent })).error, "timeout");
  await relay("/orders", "POST");
  await repeat(CALLS - SPARE, (number) => relay(`/items/${number}`));
});

async function openHistory(t, screen) {
  const tab = await openConsole(t, browser, await daemon.run("open"), screen);
  const history = tab.panel("History");
  await history.getByText("The newest 200 calls.").waitFor();
  return { ...tab, history, requests: () => history.locator(".summary .target").allTextContents() };
}

for (const [width, screen] of Object.entries(SCREENS)) {
  test(`on a ${width}, the keyboard finds the first of 10,000 calls and opens its reason`, PATIENCE, async (t) => {
    const { page, history, tabTo, scrollsSideways, errors } = await openHistory(t, screen);
    await tabTo(history.getByRole("checkbox", { name: "Failed" }));
    await page.keyboard.press("Space");
    await history.getByText("2 matching calls.").waitFor();
    await tabTo(history.getByRole("button", { name: "/invoices" }));
    await page.keyboard.press("Enter");

    const details = await history.locator("dl").innerText();
    const parts = [/Reason\n.*500 ms/, /Profile\nshop/, /quarter/, /x-ledger/, /302\nGET \S+\/invoices/, /\/archive/];
    for (const part of parts) assert.match(details, part);
    assert.doesNotMatch(details, /query-value|header-value/);
    assert.ok(!(await scrollsSideways()));
    await page.keyboard.press("Enter");
    assert.equal(await history.locator("dl").count(), 0);
    assert.deepEqual(errors, []);
  });
}

test("words, Writes and a time each search the whole history", PATIENCE, async (t) => {
  const { history, requests } = await openHistory(t);
  await history.getByRole("searchbox").fill("accountant");
  await history.getByText("1 matching call.").waitFor();
  await history.getByRole("cell", { name: "timeout" }).click();
  await history.getByText("Reason").waitFor();

  await history.getByRole("checkbox", { name: "Writes" }).check();
  await history.getByText("No match in the whole history.").waitFor();
  await history.getByRole("combobox").selectOption("Last hour");
  await history.getByRole("searchbox").clear();
  await history.getByText("1 matching call.").waitFor();
  assert.deepEqual(await requests(), [`POST ${shop.origin}/orders`]);
});

test("Show older goes on from the last row", PATIENCE, async (t) => {
  const { history, requests } = await openHistory(t);
  await history.getByRole("button", { name: "Show older" }).click();
  await history.getByText("The newest 400 calls.").waitFor();
  assert.equal(new Set(await requests()).size, 400);
  await history.getByRole("button", { name: "Back to the newest" }).click();
  await history.getByText("The newest 200 calls.").waitFor();
});

test("an open row stays put while calls arrive, and a search follows them once it is closed", PATIENCE, async (t) => {
  await relay("/fresh/1");
  const { page, history, requests, refreshed } = await openHistory(t);
  await history.getByRole("searchbox").fill("fresh");
  await history.getByText("1 matching call.").waitFor();
  const row = history.getByRole("button", { name: "/fresh/1" });
  await row.press("Enter");
  await relay("/fresh/2");
  await refreshed();
  assert.equal((await requests()).length, 1);
  await page.keyboard.press("Enter");
  await history.getByText("2 matching calls.").waitFor();
});

test("a slow answer to an earlier search does not replace a later one", PATIENCE, async (t) => {
  const { page, history, requests, refreshed } = await openHistory(t);
  const held = Promise.withResolvers();
  await page.route(/history\?text=items/, held.resolve);
  await history.getByRole("searchbox").fill("items");
  const route = await held.promise;
  await history.getByRole("searchbox").fill("orders");
  await history.getByText("1 matching call.").waitFor();
  await route.continue();
  await refreshed();
  assert.deepEqual(await requests(), [`POST ${shop.origin}/orders`]);
});
