// The example against llama.cpp's OpenAI-compatible server, with the model that llama/install fetches.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startExample } from "../../../examples/react-sql/test/example.js";
import { launchBrowser, openTab, sent, serve } from "./support.js";

const KEY = "llama-key-for-tests";
const prefix = process.env.LLAMA_PREFIX ?? "";
const skip = !existsSync(join(prefix, "model.gguf")) && "llama.cpp or its model is not installed";

async function startLlama() {
  const { origin, close } = await serve();
  close();
  const options = {
    "--model": join(prefix, "model.gguf"),
    "--chat-template-file": join(import.meta.dirname, "llama/tools.jinja"),
    "--port": new URL(origin).port,
    "--api-key": KEY,
    "--threads": "1",
    "--ctx-size": "2048",
    "--predict": "80",
    "--temp": "0",
  };
  const server = spawn(join(prefix, "bin/llama-server"), Object.entries(options).flat(), { stdio: "ignore" });
  while (!(await fetch(`${origin}/health`).catch(() => null))?.ok) {
    assert.equal(server.exitCode, null, "llama-server exited");
    await sleep(200);
  }
  return { origin, stop: () => server.kill("SIGKILL") };
}

/** A model this small calls a tool only once it has been shown how. */
function withDemonstrations({ messages: [system, question], ...rest }) {
  const shown = ["stations", "bikes", "docks"].flatMap((table) => {
    const call = { name: "query", arguments: JSON.stringify({ sql: `SELECT count(*) FROM ${table}` }) };
    return [
      { role: "user", content: `How many ${table} are there?` },
      { role: "assistant", content: "", tool_calls: [{ id: table, type: "function", function: call }] },
    ];
  });
  return { ...rest, messages: [system, ...shown, question] };
}

describe("the example, with llama.cpp", { skip, timeout: 300_000 }, () => {
  let browser, llama, example;
  before(async () => {
    [browser, llama] = await Promise.all([launchBrowser(), startLlama()]);
    example = await startExample({ MODEL_URL: `${llama.origin}/v1`, MODEL_NAME: "smollm2", MODEL_KEY: KEY });
  });
  after(() => Promise.all([browser?.close(), llama?.stop(), example?.stop()]));

  async function ask(t, question, rewrite) {
    const tab = await openTab(t, browser, example.link);
    tab.page.setDefaultTimeout(90_000);
    if (rewrite) {
      await tab.page.route("**/relay/model", (route) =>
        route.continue({ postData: rewrite(route.request().postDataJSON()) }),
      );
    }
    await tab.page.getByRole("textbox").fill(question);
    await tab.page.keyboard.press("Enter");
    return tab;
  }

  test("an answer that the model makes up is marked as its words", async (t) => {
    const { page, requests } = await ask(t, "How many trips are there?");
    await page.getByText("No query was run.").waitFor();
    t.diagnostic(await page.getByRole("blockquote").textContent());
    assert.deepEqual(sent(requests, "tools/call"), []);
  });

  test("its tool call becomes SQL, and once allowed, rows", async (t) => {
    const { page } = await ask(t, "How many trips are there?", withDemonstrations);
    assert.match(await page.getByRole("dialog").locator("pre").textContent(), /count\(\*\) FROM trips/i);
    await page.getByRole("button", { name: "Allow" }).click();
    assert.equal(await page.getByRole("cell").textContent(), "60000");
  });

  test("a question too long for the model gets the server's reason", async (t) => {
    const { page } = await ask(t, "Why? ".repeat(3000));
    assert.match(await page.getByRole("alert").textContent(), /answered 400\. .*context size/);
  });

  test("a wrong provider key is not blamed on the page's", async (t) => {
    await example.editConfig((toml) => toml.replace(KEY, "not-the-servers-key"));
    const { page } = await ask(t, "Hello");
    assert.match(await page.getByRole("alert").textContent(), /answered 401\. Invalid API Key/);
  });
});
