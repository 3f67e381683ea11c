import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, describe, test } from "node:test";
import { SUGGESTIONS } from "../src/suggestions.ts";
import { launchBrowser, openTab, sent } from "./browser.js";
import { startExample } from "./example.js";
import { callsTool, proposes, says, scriptedModel } from "./scripted-model.js";

const PROVIDER_KEY = "provider-key-for-tests";
const SQL = "SELECT name, docks FROM stations ORDER BY docks DESC LIMIT 2";

describe("with a model", { timeout: 240_000 }, () => {
  let browser, model, example;
  before(async () => {
    [browser, model] = await Promise.all([launchBrowser(), scriptedModel()]);
    example = await startExample({ MODEL_URL: `${model.origin}/v1`, MODEL_NAME: "scripted", MODEL_KEY: PROVIDER_KEY });
  });
  after(() => Promise.all([browser?.close(), model?.close(), example?.stop()]));

  async function ask(t, ...replies) {
    const tab = await openTab(t, browser, example.link);
    const press = (name) => tab.page.getByRole("button", { name, exact: true }).click();
    model.script.push(...replies);
    await tab.page.getByRole("textbox", { name: "Question" }).fill("Which stations are largest?");
    await press("Ask");
    return { ...tab, press };
  }

  test("a question becomes SQL, and once allowed, rows", async (t) => {
    const { page, press, requests, errors } = await ask(t, proposes(SQL));
    const dialog = page.getByRole("dialog");
    assert.equal(await dialog.locator("code").textContent(), "query");
    assert.equal(await dialog.locator("pre").textContent(), SQL);
    assert.deepEqual(sent(requests, "tools/call"), []);

    await press("Allow");
    await page.getByRole("table").waitFor();
    assert.deepEqual(await page.locator("th, td").allTextContents(), [
      "name",
      "docks",
      "Central Station",
      "48",
      "Stadium",
      "44",
    ]);
    assert.deepEqual(errors, []);

    const { path, body } = model.received.at(-1);
    assert.deepEqual([path, body.model, body.tools[0].function.name], ["/v1/chat/completions", "scripted", "query"]);
    assert.match(body.messages[0].content, /CREATE TABLE trips/);
    assert.equal(body.messages[1].content, "Which stations are largest?");
  });

  test("the provider's key never reaches the browser, nor the page's key the provider", async (t) => {
    const { page, requests } = await ask(t, proposes(SQL));
    await page.getByRole("dialog").waitFor();
    const { origin, hash } = new URL(example.link);
    assert.equal(page.url(), `${origin}/`);
    assert.equal(model.received.at(-1).headers.authorization, `Bearer ${PROVIDER_KEY}`);
    assert.ok(!JSON.stringify(model.received).includes(hash.replace("#key=", "")));

    assert.ok(requests.some((request) => request.url() === `${origin}/relay/model`));
    for (const request of requests) {
      const response = await request.response();
      const seen = JSON.stringify([await request.allHeaders(), await response.allHeaders(), await response.text()]);
      assert.equal(new URL(request.url()).origin, origin);
      assert.ok(!seen.includes(PROVIDER_KEY), request.url());
    }
  });

  for (const [how, decline] of [
    ["the button", ({ press }) => press("Decline")],
    ["Escape", ({ page }) => page.keyboard.press("Escape")],
    ["a stray Enter", ({ page }) => page.keyboard.press("Enter")],
  ]) {
    test(`declining with ${how} sends nothing`, async (t) => {
      const tab = await ask(t, proposes(SQL), proposes("SELECT 'allowed'"));
      await tab.page.getByRole("dialog").waitFor();
      const [requestsBefore, logBefore] = [tab.requests.length, example.log.length];
      await decline(tab);
      await tab.page.getByText("Declined.").waitFor();
      assert.equal(tab.requests.length, requestsBefore);

      // An allowed query afterwards shows that the declined one was not merely late.
      const finished = example.printed(/query finished/);
      await tab.press("Ask");
      await tab.press("Allow");
      await finished;
      assert.deepEqual(example.log.slice(logBefore), ["query started", "query finished, rows: 1"]);
      assert.deepEqual(
        sent(tab.requests, "tools/call").map((call) => call.params.arguments),
        [{ sql: "SELECT 'allowed'" }],
      );
    });
  }

  for (const [how, stop] of [
    ["pressing Cancel", ({ page, press }) => press("Cancel").then(() => page.getByText("Cancelled.").waitFor())],
    ["closing the tab", ({ page }) => page.close()],
  ]) {
    test(`the bar advances, and ${how} stops the query`, async (t) => {
      const tab = await ask(t, proposes(SUGGESTIONS.at(-1).sql));
      await tab.press("Allow");
      await tab.page.waitForFunction(() => document.querySelector("progress")?.value > 1);
      const ending = example.printed(/query \w+/);
      await stop(tab);
      assert.equal(await ending, "query cancelled");
    });
  }

  test("Cancel also hangs up on a model that is still thinking", async (t) => {
    const hungUp = once(model.server, "request").then(([, response]) => ({ closed: once(response, "close") }));
    const { page, press } = await ask(t);
    const { closed } = await hungUp;
    await press("Cancel");
    await closed;
    assert.equal(await page.getByRole("status").textContent(), "Cancelled.");
  });

  for (const [what, reply, role, text] of [
    ["a remark, as text", says("<b>No such data.</b>"), "status", /^<b>No such data\.<\/b>$/],
    ["a call to another tool", callsTool("shell", "{}"), "alert", /does not exist: shell/],
    ["arguments that are not JSON", callsTool("query", "{sql"), "alert", /without any SQL/],
    [
      "the provider's refusal",
      { status: 401, body: { error: { message: "Bad key" } } },
      "alert",
      /answered 401\. Bad key/,
    ],
  ]) {
    test(`the page shows ${what}`, async (t) => {
      const { page } = await ask(t, reply);
      assert.match(await page.getByRole(role).textContent(), text);
    });
  }
});
