import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openConsole, SCREENS } from "./console-page.js";
import { ACCESS_TOKEN, HOSTILE, plainOrigin } from "./origin.js";
import { allowing, launchBrowser, PATIENCE, startDaemon } from "./support.js";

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
const open = async (t, link) => openConsole(t, browser, link ?? (await daemon.run("open")));

test(
  "a new daemon's console explains each empty panel, and keeps its key out of the address bar",
  PATIENCE,
  async (t) => {
    const { page, panel, heading, errors } = await open(t);
    await panel("History").getByText("No calls yet").waitFor();
    assert.equal(await page.locator("main .empty").count(), 6);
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

  const { page, panel } = await open(t);
  await panel("Sessions").getByText(id).waitFor();
  await panel("OAuth tokens").getByText("59 min left").waitFor();
  await panel("Profiles").getByText("local", { exact: true }).waitFor();
  assert.match(await panel("History").getByRole("row", { name: "/hello" }).innerText(), /200\s+GET http:.*\s5 B/s);

  const state = await (await page.waitForResponse("**/api/state")).text();
  for (const secret of [PROFILE_SECRET, CLIENT_SECRET, ACCESS_TOKEN, "cookie-value"]) {
    assert.ok(!(state + (await page.content())).includes(secret), secret);
  }
});

test("sessions are told apart by name, scope and hosts", PATIENCE, async (t) => {
  await daemon.run("get", `${target.origin}/hello`, "--session", "shopping");
  await daemon.run("get", `${target.origin}/missing`, "--session", "browsing");
  const { panel } = await open(t);
  const session = (name) => panel("Sessions").getByRole("listitem").filter({ hasText: name }).innerText();
  assert.match(await session("shopping"), /cookies for 127\.0\.0\.1/);
  assert.match(await session("browsing"), /no cookies/);
  const { scope } = JSON.parse(await daemon.run("sessions", "--json")).find(({ name }) => name === "shopping");
  assert.ok((await session("shopping")).includes(scope));
});

test("what a provider wrote stays text", PATIENCE, async (t) => {
  await fetchToken();
  const { page, panel, errors } = await open(t);
  await panel("OAuth tokens").getByText(HOSTILE).waitFor();
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(errors, []);
});

test("no field of the state is ever parsed as HTML", PATIENCE, async (t) => {
  const { page, panel, errors } = await open(t);
  const texts = (...names) => Object.fromEntries(names.map((name) => [name, HOSTILE]));
  const work = { ...texts("id", "agent", "method", "url"), progress: { message: HOSTILE, bytes: 0, total: null } };
  const json = {
    status: { ...texts("version", "socket"), pid: 1, clients: 1, started_at: 0 },
    calls: [{ ...work, started_at: 0 }],
    approvals: [{ ...texts("id", "agent", "profile", "text"), created_at: 0, expires_at: 0 }],
    jobs: [{ ...work, status: "failed", created_at: 0, due_at: null, attempts: 1, http_status: null, error: HOSTILE }],
    sessions: [{ ...texts("id", "name", "scope"), hosts: [HOSTILE], age_ms: 0, idle_ms: 0 }],
    tokens: [{ ...texts("key", "token_type", "scope"), expires_in_s: 1, has_refresh: false }],
    profiles: [
      {
        ...texts("name", "base_url", "api", "description", "problem"),
        methods: [HOSTILE],
        login: "pending",
        device_prompt: { user_code: HOSTILE, verification_uri: "javascript:alert(1)//https://" },
      },
    ],
    history: [
      {
        ...texts("agent", "method", "url", "error", "message", "profile", "session"),
        ...{ id: 1, time: 0, status: null, duration_ms: 1, bytes: 1, query_names: [HOSTILE], header_names: [HOSTILE] },
        hops: [{ ...texts("method", "url"), status: null, ms: 1 }],
      },
    ],
    config_error: HOSTILE,
  };
  await page.route("**/api/state", (route) => route.fulfill({ json }));
  await page.getByRole("alert").getByText(HOSTILE).waitFor();
  await panel("History").getByRole("button", { expanded: false }).click();
  await panel("History").getByText("Reason").waitFor();
  const panels = await page.getByRole("region").allInnerTexts();
  assert.deepEqual(
    panels.map((text) => text.includes(HOSTILE)),
    Array(7).fill(true),
  );
  assert.equal(await page.locator("img, a").count(), 0);
  assert.deepEqual(errors, []);
});

test("a phone's width needs no sideways scrolling", PATIENCE, async (t) => {
  await call({ url: `${target.origin}/hello` });
  const { panel, scrollsSideways } = await openConsole(t, browser, await daemon.run("open"), SCREENS.phone);
  await panel("History").getByRole("table").waitFor();
  assert.ok(!(await scrollsSideways()));
});

test("a missing, cut, wrong or revoked key says what to do, and a fresh link recovers", PATIENCE, async (t) => {
  const address = `${daemon.origin}/console/`;
  const { page, heading } = await open(t, address);
  await heading("The console needs a key");
  await page.goto((await daemon.run("open")).slice(0, -9));
  await heading("This link is cut short");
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

test("with no app, / leads to the console", PATIENCE, async (t) => {
  await daemon.configure(daemon.config.replace(/static_dir.*/, ""));
  const { heading } = await open(t, (await daemon.run("open")).replace("/console/", "/"));
  await heading("Live calls");
});

test("a broken config.toml is reported, and is not taken for one with no profiles", PATIENCE, async (t) => {
  const { page, panel, heading } = await open(t);
  await heading("Live calls");
  await daemon.configure(`${daemon.config}[broken`);
  await page.getByText("config.toml has an error").waitFor();
  await panel("Profiles").getByText("Unknown until").waitFor();
  await daemon.configure(daemon.config);
  await panel("Profiles").getByText("local", { exact: true }).waitFor();
  assert.equal(await page.getByRole("alert").innerText(), "");
});
