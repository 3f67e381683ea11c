import assert from "node:assert/strict";
import { after, test } from "node:test";
import { ACCESS_TOKEN, HOSTILE, plainOrigin } from "./origin.js";
import { allowing, launchBrowser, openTab, PATIENCE, startDaemon } from "./support.js";

const PROFILE_SECRET = "profile-secret-that-stays-hidden";
const CLIENT_SECRET = "client-secret-that-stays-hidden";

const target = await plainOrigin();
const daemon = await startDaemon(
  ["mcp"],
  `${allowing(target)}allow_insecure_oauth = true\n[profile.local]\nbase_url = "${target.origin}"\nbearer = "${PROFILE_SECRET}"`,
);
const browser = await launchBrowser();
after(() => Promise.all([daemon.remove(), browser.close(), target.close()]));

const call = async (args) => JSON.parse(await daemon.run("call", JSON.stringify(args)));
const fetchToken = () =>
  call({
    action: "oauth2_client_credentials",
    token_url: `${target.origin}/token`,
    client_id: "app",
    client_secret: CLIENT_SECRET,
  });
const slow = { url: `${target.origin}/slow`, timeout: PATIENCE.timeout * 10 };

async function openConsole(t, link) {
  const tab = await openTab(t, browser, link ?? (await daemon.run("open")));
  return {
    ...tab,
    panel: (name) => tab.page.getByRole("region", { name }),
    heading: (name) => tab.page.getByRole("heading", { name }).waitFor(),
  };
}

test(
  "a new daemon's console explains each empty panel, and keeps its key out of the address bar",
  PATIENCE,
  async (t) => {
    const { page, panel, heading, errors } = await openConsole(t);
    await panel("History").getByText("No calls yet").waitFor();
    assert.equal(await page.locator("main .empty").count(), 5);
    assert.equal(page.url(), `${daemon.origin}/console/`);
    const response = await page.reload();
    await heading("Live calls");
    assert.match(response.headers()["content-security-policy"], /default-src 'self'/);
    assert.deepEqual(errors, []);
  },
);

test("it lists sessions, tokens, profiles and history, with no secret", PATIENCE, async (t) => {
  const { id } = await call({ action: "session_create" });
  await call({ url: "/hello", profile: "local", session: id });
  await fetchToken();

  const { page, panel } = await openConsole(t);
  await panel("Sessions").getByText(id).waitFor();
  await panel("OAuth tokens").getByText("59 min left").waitFor();
  await panel("Profiles").getByText("local", { exact: true }).waitFor();
  assert.match(await panel("History").getByRole("row", { name: "/hello" }).innerText(), /200\s+GET http:.*\s5 B/s);

  const state = await (await page.waitForResponse("**/api/state")).text();
  for (const secret of [PROFILE_SECRET, CLIENT_SECRET, ACCESS_TOKEN, "cookie-value"]) {
    assert.ok(!(state + (await page.content())).includes(secret), secret);
  }

  await page.getByRole("searchbox").fill("get 404");
  await panel("History").getByText("No match").waitFor();
  await page.getByRole("searchbox").fill("GET hello");
  assert.equal(await panel("History").locator("tbody tr").count(), 1);
});

test("what a provider wrote stays text", PATIENCE, async (t) => {
  await fetchToken();
  const { page, panel, errors } = await openConsole(t);
  await panel("OAuth tokens").getByText(HOSTILE).waitFor();
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(errors, []);
});

test("no field of the state is ever parsed as HTML", PATIENCE, async (t) => {
  const { page, panel, errors } = await openConsole(t);
  const texts = (...names) => Object.fromEntries(names.map((name) => [name, HOSTILE]));
  const work = { ...texts("id", "agent", "method", "url"), progress: { message: HOSTILE, bytes: 0, total: null } };
  const json = {
    status: { ...texts("version", "socket"), pid: 1, clients: 1, started_at: 0 },
    calls: [{ ...work, started_at: 0 }],
    jobs: [{ ...work, status: "running", created_at: 0, due_at: null, attempts: 1 }],
    sessions: [{ id: HOSTILE, age_ms: 0, idle_ms: 0 }],
    tokens: [{ ...texts("key", "token_type", "scope"), expires_in_s: 1, has_refresh: false }],
    profiles: [{ ...texts("name", "base_url"), methods: [HOSTILE], login: "logged_out" }],
    history: [{ ...texts("agent", "method", "url", "error"), time: 0, status: null, duration_ms: 1, bytes: 1 }],
    config_error: HOSTILE,
  };
  await page.route("**/api/state", (route) => route.fulfill({ json }));
  await page.getByRole("alert").getByText(HOSTILE).waitFor();
  for (const name of ["Live calls", "Background jobs", "History", "Profiles", "Sessions", "OAuth tokens"]) {
    assert.ok((await panel(name).innerText()).includes(HOSTILE), name);
  }
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(errors, []);
});

test("a live call shows its progress, and its button cancels it", PATIENCE, async (t) => {
  const { panel } = await openConsole(t);
  const closed = target.nextClose();
  const refused = assert.rejects(call(slow), ({ stdout }) => JSON.parse(stdout).error === "cancelled");
  const button = panel("Live calls").getByRole("button", { name: `Cancel GET ${slow.url}` });
  await button.focus();
  const before = await panel("Live calls").getByText("of 1.0 MiB").textContent();
  await panel("Live calls").getByText("of 1.0 MiB").filter({ hasNotText: before }).waitFor();
  assert.ok(await button.evaluate((element) => element === document.activeElement), "a refresh keeps the focus");

  await button.click();
  assert.deepEqual(await closed, { complete: false });
  await refused;
  await panel("Live calls").getByText("Nothing in flight").waitFor();
  await panel("History").getByText("cancelled").waitFor();
});

test("a background job's button cancels it", PATIENCE, async (t) => {
  const { panel } = await openConsole(t);
  const closed = target.nextClose();
  await call({ ...slow, background: true });
  await panel("Background jobs").getByText("of 1.0 MiB").waitFor();
  await panel("Background jobs").getByRole("button", { name: "Cancel" }).click();
  assert.deepEqual(await closed, { complete: false });
  await panel("Background jobs").getByText("failed").waitFor();
});

test("a phone's width needs no sideways scrolling", PATIENCE, async (t) => {
  await call({ url: `${target.origin}/hello` });
  const { page, panel } = await openConsole(t);
  await page.setViewportSize({ width: 340, height: 700 });
  await panel("History").getByRole("table").waitFor();
  const overflowing = (all) => all.filter((each) => each.scrollWidth > each.clientWidth).length;
  assert.equal(await page.locator("html, .scroll").evaluateAll(overflowing), 0);
});

test("a missing, wrong or revoked key says what to do, and a fresh link recovers", PATIENCE, async (t) => {
  const address = `${daemon.origin}/console/`;
  const { page, heading } = await openConsole(t, address);
  await heading("The console needs a key");
  await page.goto(`${address}#key=${daemon.key}`);
  await heading("This key cannot open the console");
  await page.goto(`${address}#key=${await daemon.run("key", "create", "brief", "--allow", "console")}`);
  await heading("Live calls");
  await daemon.run("key", "revoke", "brief");
  await heading("This key has expired");
  assert.equal(await page.getByRole("main").count(), 0);
  await page.goto(await daemon.run("open"));
  await heading("Live calls");
});

test("it reports a broken config.toml, then a daemon that has stopped", PATIENCE, async (t) => {
  const { page, heading } = await openConsole(t);
  await heading("Live calls");
  await daemon.configure(`${daemon.config}[broken`);
  await page.getByText("config.toml has an error").waitFor();
  await daemon.run("stop");
  await page.getByText("The daemon is not answering").waitFor();
  assert.equal(await page.getByText("offline").count(), 1);
});
