// A profile's states in the console, with logins made in the browser at the real oidc-provider.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { on } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import Provider from "oidc-provider";
import { openConsole, startAgent } from "./console-page.js";
import { launchBrowser, openTab, PATIENCE, serve, startDaemon } from "./support.js";

const issuer = await serve((request, response) => provider(request, response));
const provider = new Provider(issuer.origin, {
  clients: [
    {
      client_id: "app",
      application_type: "native",
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
      redirect_uris: ["http://127.0.0.1/callback"],
    },
  ],
  features: { deviceFlow: { enabled: true }, devInteractions: { enabled: true } },
}).callback();

const oauthProfile = (flow) => `
[profile.${flow}]
base_url = "${issuer.origin}"
oauth2 = { flow = "${flow}", issuer = "${issuer.origin}", client_id = "app", scope = "openid offline_access" }`;

const profiles = oauthProfile("device") + oauthProfile("authorization_code");
const daemon = await startDaemon(["console"], `[defaults]\nallow_insecure_oauth = true${profiles}`);
const browser = await launchBrowser();
after(() => Promise.all([daemon.remove(), browser.close(), issuer.close()]));

async function openProfile(t, name) {
  const tab = await openConsole(t, browser, await daemon.run("open"));
  const profile = tab.panel("Profiles").locator(`[data-key="${name}"]`);
  return { ...tab, profile, shows: (text) => profile.getByText(text).first().waitFor() };
}

async function signIn(page) {
  await page.locator("[name=login]").fill("tester");
  await page.locator("[name=password]").fill("any");
  for (const name of ["Sign-in", "Continue"]) await page.getByRole("button", { name }).click();
}

test("a device login shows its code and link; one that is denied ends, and the next works", PATIENCE, async (t) => {
  const { page, panel, profile, shows } = await openProfile(t, "device");
  const call = await startAgent(t, daemon);
  async function answerWith(button) {
    await shows("logged out");
    await shows("http-mcp login device");
    const { user_code } = await call({ profile: "device", url: "/me" });
    await shows("awaiting login");
    assert.equal(await profile.locator("code").textContent(), user_code);
    const [popup] = await Promise.all([page.context().waitForEvent("page"), profile.getByRole("link").click()]);
    await popup.getByRole("button", { name: button }).click();
    return popup;
  }

  await answerWith("Abort");
  await signIn(await answerWith("Continue"));
  await shows("logged in");
  assert.equal(await profile.getByRole("link").count(), 0);
  await panel("OAuth tokens").getByText("refreshable").waitFor();
  assert.equal((await call({ profile: "device", url: "/me" })).status, 200);

  await daemon.run("logout", "device");
  await shows("logged out");
});

test("a browser login shows once the person has finished it", PATIENCE, async (t) => {
  const { shows } = await openProfile(t, "authorization_code");
  await shows("logged out");
  const login = spawn(process.env.HTTP_MCP_BIN, ["login", "authorization_code"], {
    env: { HTTP_MCP_HOME: daemon.home },
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => login.kill());
  let url;
  for await (const [line] of on(createInterface({ input: login.stdout }), "line", { close: ["close"] })) {
    [url] = line.match(/http:\S+/) ?? [];
    if (url) break;
  }
  await signIn((await openTab(t, browser, url)).page);
  await shows("logged in");
});

test("a profile whose secret file is missing names it, until it is there", PATIENCE, async (t) => {
  const file = join(daemon.home, "forge.secret");
  const profile = `[profile.forge]\nbase_url = "${issuer.origin}"\nbearer = { file = ${JSON.stringify(file)} }`;
  await daemon.configure(daemon.config + profile);
  const { shows } = await openProfile(t, "forge");
  await shows("not usable");
  await shows("forge.secret");
  await writeFile(file, "a-secret-for-the-forge", { mode: 0o600 });
  await shows("ready");
});
