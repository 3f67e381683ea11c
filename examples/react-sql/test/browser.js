import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

function findChromium() {
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("No chromium on PATH: install it, or set CHROMIUM to the browser's path");
  return found;
}

/** A headless browser that can reach nothing but loopback. */
export function launchBrowser() {
  return chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-quic",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** A fresh tab at `url`, closed with the test. `requests` lists all that it sent, and `errors` what it logged or threw. */
export async function openTab(t, browser, url) {
  const page = await browser.newPage();
  t.after(() => page.close());
  const [requests, errors] = [[], []];
  page.on("request", (request) => requests.push(request));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(url);
  return { page, requests, errors };
}

/** The JSON-RPC messages with this method among a tab's requests. */
export function sent(requests, method) {
  return requests.map((request) => request.postDataJSON()).filter((message) => message?.method === method);
}
