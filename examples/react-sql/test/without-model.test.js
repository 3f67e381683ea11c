import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { launchBrowser, openTab } from "./browser.js";
import { startExample } from "./example.js";

/** It gives no row, ever. */
const ENDLESS_SORT =
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n ORDER BY -i LIMIT 1";
/** Far less than the MCP client's timeout of a minute. */
const AT_ONCE = { timeout: 8000 };

describe("with no model", { timeout: 240_000 }, () => {
  let browser, example;
  before(async () => {
    browser = await launchBrowser();
    example = await startExample();
  });
  after(() => Promise.all([browser?.close(), example?.stop()]));

  async function run(page, sql) {
    await page.getByRole("textbox", { name: "SQL" }).fill(sql);
    await page.getByRole("button", { name: "Run" }).click();
    await page.getByRole("button", { name: "Allow" }).click();
  }

  test("the page says so and takes typed SQL, whose values stay text", async (t) => {
    const { page } = await openTab(t, browser, example.link);
    await page.getByText("No model is configured").waitFor();
    await run(page, "SELECT count(*), '<img src=x>' FROM trips");
    await page.getByRole("table").waitFor();
    assert.deepEqual(await page.getByRole("cell").allTextContents(), ["60000", "<img src=x>"]);
  });

  test("a write is refused with the reason", async (t) => {
    const { page } = await openTab(t, browser, example.link);
    await run(page, "DROP TABLE trips");
    assert.match(await page.getByRole("alert").textContent(), /read-only/);
  });

  test("a large integer is shown exactly", async (t) => {
    const { page } = await openTab(t, browser, example.link);
    await run(page, "SELECT 9007199254740993");
    assert.equal(await page.getByRole("cell").textContent(), "9007199254740993");
  });

  for (const width of [1280, 360]) {
    test(`at ${width} px, 60 lines of SQL open at the first, and the keyboard reaches the last`, async (t) => {
      const { page } = await openTab(t, browser, example.link);
      await page.setViewportSize({ width, height: 640 });
      await page.getByRole("textbox", { name: "SQL" }).fill(`SELECT 1${"\n  + 1".repeat(59)}`);
      await page.keyboard.press("Control+Enter");
      const dialog = page.getByRole("dialog");
      await dialog.getByText("these 60 lines").waitFor();
      const scrolled = (element) => element.scrollTop + element.querySelector("pre").scrollTop;
      assert.equal(await dialog.evaluate(scrolled), 0);
      for (const part of [dialog.getByRole("heading"), dialog.getByRole("button", { name: "Allow" })]) {
        const { y, height } = await part.boundingBox();
        assert.ok(y >= 0 && y + height <= 640);
      }

      for (const key of ["Shift+Tab", "End"]) await page.keyboard.press(key);
      await page.waitForFunction(() => {
        const { scrollTop, clientHeight, scrollHeight } = document.querySelector("dialog pre");
        return scrollTop + clientHeight >= scrollHeight - 1;
      });
      for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
      assert.equal(await page.getByRole("cell").textContent(), "60");
    });
  }

  test("a sort that gives no row for longer than the relay's timeout goes on, until it is cancelled", async (t) => {
    await example.editConfig((toml) => toml.replace("timeout = 120000", "timeout = 2000"));
    const { page } = await openTab(t, browser, example.link);
    await run(page, ENDLESS_SORT);
    await page.getByText("Running for 3 s. Rows so far: 0").waitFor();
    await page.getByRole("button", { name: "Cancel", exact: true }).click();
    await page.getByText("Cancelled.").waitFor();
  });

  for (const [fragment, advice] of [
    ["", /^This page needs a key\. Press Enter/],
    ["#key=stale", /^This page's key has expired\. Press Enter/],
  ]) {
    test(`with ${fragment || "no key"} the page says how to get one, and the fresh link works`, async (t) => {
      const { page } = await openTab(t, browser, new URL(`/${fragment}`, example.link).href);
      assert.match(await page.getByRole("alert").textContent(), advice);
      await page.goto(await example.freshLink());
      await page.getByRole("heading", { name: "Schema" }).waitFor();
    });
  }

  test("Ctrl-C ends a query at once, stops the daemon and deletes its home; the old tab says so", async (t) => {
    const { page } = await openTab(t, browser, example.link);
    await run(page, ENDLESS_SORT);
    await page.getByText("Rows so far").waitFor();
    const exited = example.interrupt();
    assert.match(await page.getByRole("alert").textContent(AT_ONCE), /npm start/);
    assert.equal(await exited, 0);
    assert.ok(!existsSync(example.home));
    await assert.rejects(fetch(example.link), (error) => error.cause.code === "ECONNREFUSED");

    await run(page, "SELECT 1");
    await page.getByRole("alert").getByText("each start has a new address").waitFor(AT_ONCE);
  });

  test("a relay that dies during a query is reported at once", async (t) => {
    const doomed = await startExample();
    t.after(() => doomed.stop());
    const { page } = await openTab(t, browser, doomed.link);
    await run(page, ENDLESS_SORT);
    await page.getByText("Rows so far").waitFor();
    doomed.killDaemon();
    assert.match(await page.getByRole("alert").textContent(AT_ONCE), /^The example has stopped/);
  });
});
