// Usage: node screenshots.js [FOLDER]
// Renews the pictures in docs/images. Given a folder, it writes them there, with those of a phone beside them.

import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { SUGGESTIONS } from "../../../examples/react-sql/src/suggestions.ts";
import { startExample } from "../../../examples/react-sql/test/example.js";
import { proposes, scriptedModel } from "../../../examples/react-sql/test/scripted-model.js";
import { killDaemon, openConsole, SCREENS, startAgent } from "./console-page.js";
import { launchBrowser, openTab, serve, startDaemon } from "./support.js";

const folder = resolve(process.argv[2] ?? join(import.meta.dirname, "../../../docs/images"));
// A session shows the folder that it was made in.
process.chdir(tmpdir());
const cleanups = [];
const t = { after: (cleanup) => cleanups.unshift(cleanup) };

async function shoot(page, name) {
  await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
  if (!process.argv[2]) return;
  await page.setViewportSize(SCREENS.phone);
  await page.screenshot({ path: join(folder, `${name}-phone.png`), fullPage: true });
}

function answer({ url, method }, response) {
  if (url.includes("/dumps/")) return response.writeHead(200, { "content-length": 18e5 }).write(Buffer.alloc(7e5));
  if (url.includes("/reports?")) return response.writeHead(302, { location: "/v2/reports/queue" }).end();
  if (url.includes("/queue")) return;
  const status = url.includes("/exports") ? 500 : method === "POST" ? 201 : 200;
  response.writeHead(status, { "content-type": "application/json", "set-cookie": "id=1" }).end('{"ok":true}');
}

async function shootConsole(browser) {
  const api = await serve(answer);
  const daemon = await startDaemon(
    ["console"],
    `[profile.billing]\nbase_url = "${api.origin}/v2"\ndescription = "Invoices and reports"
     [profile.calendar]\nbase_url = "${api.origin}/cal"
     oauth2 = { flow = "device", issuer = "${api.origin}", client_id = "app" }
     [profile.tracker]\nbase_url = "${api.origin}/api"\nconfirm = ["DELETE *"]`,
  );
  t.after(() => killDaemon(daemon).then(daemon.remove).then(api.close));
  const [accounts, research] = [await startAgent(t, daemon, "accounts"), await startAgent(t, daemon, "research")];
  await daemon.run("get", "/projects/12/issues", "--profile", "tracker", "--session", "triage");
  await accounts({ profile: "billing", method: "POST", url: "/exports", background: true });
  await accounts({ profile: "billing", url: "/reports", query: { quarter: 3 }, timeout: 1200 });
  await accounts({ profile: "billing", method: "POST", url: "/invoices", json: {} });
  await research({ profile: "tracker", method: "DELETE", url: "/drafts/7", json: { reason: "duplicate" } });
  research({ profile: "tracker", url: "/dumps/archive.tar.zst" }).catch(() => {});

  const { page, panel, refreshed } = await openConsole(t, browser, await daemon.run("open"));
  await panel("History").getByRole("row", { name: "timeout" }).click();
  await page.mouse.move(0, 0);
  await refreshed();
  await shoot(page, "console");
}

async function shootExample(browser) {
  const model = await scriptedModel();
  const example = await startExample({ MODEL_URL: model.origin, MODEL_NAME: "scripted" });
  t.after(() => example.stop().then(model.close));
  const { page } = await openTab(t, browser, example.link);
  const [{ label, sql }] = SUGGESTIONS;
  model.script.push(proposes(sql));
  for (const name of [label, "Ask", "Allow"]) await page.getByRole("button", { name, exact: true }).click();
  await page.getByRole("table").waitFor();
  await shoot(page, "react-sql");
}

const browser = await launchBrowser();
t.after(() => browser.close());
try {
  await shootConsole(browser);
  await shootExample(browser);
} finally {
  for (const cleanup of cleanups) await cleanup();
}
