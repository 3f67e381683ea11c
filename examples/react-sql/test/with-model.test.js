import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, describe, test } from "node:test";
import { SUGGESTIONS } from "../src/suggestions.ts";
import { launchBrowser, openTab, sent } from "./browser.js";
import { startExample } from "./example.js";
import { callsTool, fails, proposes, refuses, says, scriptedModel } from "./scripted-model.js";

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
    test(`the count of rows advances, and ${how} stops the query`, async (t) => {
      const tab = await ask(t, proposes(SUGGESTIONS.at(-1).sql));
      await tab.press("Allow");
      await tab.page.getByText(/Rows so far: \d\d/).waitFor();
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

  test("prose is marked as the model's words, and stays text", async (t) => {
    const { page } = await ask(t, says("<b>There are 12 stations.</b>"));
    assert.match(await page.getByRole("status").textContent(), /^No query was run\. These are the model's own words/);
    assert.equal(await page.getByRole("blockquote").textContent(), "<b>There are 12 stations.</b>");
  });

  for (const [what, reply, text] of [
    ["a call to another tool", callsTool("shell", "{}"), /does not exist: shell/],
    ["arguments that are not JSON", callsTool("query", "{sql"), /without any SQL/],
    ["a 401 in OpenAI's shape", fails(401, { error: { message: "Bad key" } }), /answered 401\. Bad key$/],
    ["a 401 in the relay's shape", fails(401, { error: "blocked", message: "Bad key" }), /answered 401\. Bad key$/],
    ["an error that is only a string", fails(404, { error: "no such model" }), /answered 404\. no such model$/],
    ["an error in an unknown shape", fails(502, { detail: "<b>Overloaded</b>" }), /answered 502\..*<b>Overloaded/],
    ["an error under status 200", fails(200, { error: { message: "No credit" } }), /No credit$/],
    ["the model's refusal", refuses("I cannot help with that."), /refused: I cannot help with that\.$/],
    ["an empty answer", says(""), /no query and no words/],
  ]) {
    test(`the page explains ${what}`, async (t) => {
      const { page } = await ask(t, reply);
      assert.match(await page.getByRole("alert").textContent(), text);
    });
  }

  test("the page explains a provider that hangs", async (t) => {
    await example.editConfig((toml) => toml.replace("timeout = 120000", "timeout = 1500"));
    const { page } = await ask(t);
    assert.match(await page.getByRole("alert").textContent(), /^The model's API did not answer in time\. .*1500/);
  });

  test("the page explains a provider that is down", async (t) => {
    model.close();
    const { page } = await ask(t);
    assert.match(await page.getByRole("alert").textContent(), /^The model's API could not be reached\. .*refused/);
  });
});
