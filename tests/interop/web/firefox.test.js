// Both pages in a stock Firefox. Puppeteer drives it, as Playwright needs a command that Firefox ESR lacks.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";
import { startExample } from "../../../examples/react-sql/test/example.js";
import { proposes, scriptedModel } from "../../../examples/react-sql/test/scripted-model.js";
import { SCREENS, startAgent } from "./console-page.js";
import { plainOrigin } from "./origin.js";
import { PATIENCE, startDaemon } from "./support.js";

const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: process.env.FIREFOX ?? execSync("command -v firefox-esr", { encoding: "utf8" }).trim(),
  // It then reaches only the addresses that the tests give it.
  extraPrefsFirefox: { "network.dns.disabled": true, "network.proxy.type": 0 },
});
after(() => browser.close());

const hasText = (selector, text) => document.querySelector(selector)?.innerText.includes(text);

async function openTab(t, url, screen = SCREENS.desktop) {
  const page = await browser.newPage();
  t.after(() => page.close());
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  await page.setViewport(screen);
  await page.goto(url);
  return {
    page,
    errors,
    shows: (selector, text) => page.waitForFunction(hasText, {}, selector, text),
    async press(selector) {
      await (await page.waitForSelector(selector)).focus();
      await page.keyboard.press("Enter");
    },
  };
}

for (const [width, screen] of Object.entries(SCREENS)) {
  test(`the console on a ${width}: approve, cancel, search and open a row`, PATIENCE, async (t) => {
    const target = await plainOrigin();
    const profile = `[profile.local]\nbase_url = "${target.origin}"\nconfirm = ["DELETE *"]`;
    const daemon = await startDaemon(["console"], profile);
    const call = await startAgent(t, daemon);
    t.after(() => Promise.all([daemon.remove(), target.close()]));
    const { page, errors, shows, press } = await openTab(t, await daemon.run("open"), screen);

    const deletion = { profile: "local", method: "DELETE", url: "/hello" };
    await call(deletion);
    await page.locator("[data-action=approve]:not([aria-disabled])").click();
    await shows("#approvals + .note", "Approved.");
    await shows("#approvals", "closed");
    assert.equal((await call(deletion)).status, 200);

    await page.mouse.move(0, 0);
    const download = call({ profile: "local", url: "/slow" });
    await press("[data-action=cancel]");
    assert.equal((await download).error, "cancelled");

    await page.type("[type=search]", "slow");
    await shows("#history-note", "1 matching call.");
    await press(".summary button");
    await shows("#history dl", "cancel");
    const isTooWide = (boxes) => boxes.some((box) => box.scrollWidth > box.clientWidth);
    assert.ok(!(await page.$$eval("html, .list, .scroll", isTooWide)));
    assert.deepEqual(errors, []);
  });
}

test("the example: a long query opens at its top, gives exact rows, and a dead relay is named", PATIENCE, async (t) => {
  const model = await scriptedModel();
  const example = await startExample({ MODEL_URL: model.origin, MODEL_NAME: "scripted" });
  t.after(() => Promise.all([example.stop(), model.close()]));
  const { page, shows, press } = await openTab(t, example.link);
  await page.locator("textarea").fill("How many?");
  async function ask(sql) {
    model.script.push(proposes(sql));
    await press("textarea");
    const dialog = await page.waitForSelector("dialog[open]");
    assert.equal(await dialog.evaluate((box) => box.scrollTop + box.querySelector("pre").scrollTop), 0);
    await page.click("dialog .primary");
  }

  await ask(`SELECT 9007199254740934${"\n + 1".repeat(59)}`);
  await shows("td", "9007199254740993");

  await ask("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n");
  await shows(".working", "Rows so far");
  example.killDaemon();
  await shows("[role=alert]", "The example has stopped");
});
