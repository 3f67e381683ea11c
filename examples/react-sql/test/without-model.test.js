import assert from "node:assert/strict";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { launchBrowser, openTab } from "./browser.js";
import { startExample } from "./example.js";

describe("with no model", { timeout: 240_000 }, () => {
  let browser, example, scratch;
  before(async () => {
    scratch = await mkdtemp(join(tmpdir(), "react-sql-"));
    browser = await launchBrowser();
    example = await startExample({ TMPDIR: scratch });
  });
  after(async () => {
    await Promise.all([browser?.close(), example?.stop()]);
    await rm(scratch, { recursive: true });
  });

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

  test("Ctrl-C stops the daemon and deletes its home", async () => {
    const homes = async () => (await readdir(scratch)).filter((name) => name.startsWith("http-mcp-"));
    assert.equal((await homes()).length, 1);
    assert.equal(await example.stop(), 0);
    assert.deepEqual(await homes(), []);
    await assert.rejects(fetch(example.link), (error) => error.cause.code === "ECONNREFUSED");
  });
});
