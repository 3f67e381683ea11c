import assert from "node:assert/strict";
import { after, test } from "node:test";
import { hasFocus, openConsole, SCREENS, startAgent } from "./console-page.js";
import { HOSTILE } from "./origin.js";
import { launchBrowser, PATIENCE, serve, startDaemon } from "./support.js";

const deleted = [];
const forge = await serve((request, response) => {
  deleted.push(request.url);
  response.writeHead(204).end();
});
const daemon = await startDaemon(["console"], `[profile.forge]\nbase_url = "${forge.origin}"\nconfirm = ["DELETE *"]`);
const browser = await launchBrowser();
after(() => Promise.all([daemon.remove(), browser.close(), forge.close()]));

async function start(t, screen) {
  deleted.length = 0;
  const tab = await openConsole(t, browser, await daemon.run("open"), screen);
  const call = await startAgent(t, daemon, "tidier");
  const remove = (url, json) => call({ method: "DELETE", profile: "forge", url, json });
  return {
    ...tab,
    remove,
    /** Makes a call that needs approval, and waits until its buttons work. */
    async ask(url, json) {
      const { error, approval_id: id } = await remove(url, json);
      assert.equal(error, "approval_required");
      const button = (verb) => tab.page.getByRole("button", { name: `${verb} ${id}` });
      await button("Approve").and(tab.page.locator(":not([aria-disabled])")).waitFor();
      return { id, approve: button("Approve"), decline: button("Decline") };
    },
    said: (text) => tab.panel("Approvals").getByRole("status").getByText(text).waitFor(),
  };
}

const PRESSES = {
  pointer: (_, button) => button.click(),
  keyboard: ({ page, tabTo }, button) => tabTo(button).then(() => page.keyboard.press("Enter")),
};

for (const [width, screen] of Object.entries(SCREENS)) {
  for (const [means, press] of Object.entries(PRESSES)) {
    test(`on a ${width}, by ${means}: an approved call goes once, and a declined one never`, PATIENCE, async (t) => {
      const tab = await start(t, screen);
      const folder = `/${width}/${means}/${"long".repeat(30)}`;
      const [wanted, unwanted] = [`${folder}/wanted`, `${folder}/unwanted`];
      await press(tab, (await tab.ask(unwanted)).decline);
      await tab.said("Declined.");
      await tab.page.mouse.move(0, 0);
      assert.ok((await tab.remove(unwanted)).error);

      const { approve } = await tab.ask(wanted, { why: HOSTILE });
      const question = await tab.page.locator("pre", { hasText: wanted }).textContent();
      for (const part of ["DELETE", forge.origin + wanted, HOSTILE]) assert.ok(question.includes(part), part);
      assert.match(await tab.page.title(), /^\(\d\) /);
      assert.equal(await tab.page.locator("img").count(), 0);
      assert.ok(!(await tab.scrollsSideways()));

      await press(tab, approve);
      await tab.said("Approved.");
      assert.deepEqual(deleted, []);
      assert.equal((await tab.remove(wanted, { why: HOSTILE })).status, 204);
      assert.equal((await tab.remove(wanted, { why: HOSTILE })).error, "approval_required");
      assert.deepEqual(deleted, [wanted]);
      assert.deepEqual(tab.errors, []);
      await declineAll();
    });
  }
}

async function declineAll() {
  const headers = { authorization: `Bearer ${daemon.key}` };
  const { approvals } = await (await fetch(`${daemon.origin}/console/api/state`, { headers })).json();
  for (const { id } of approvals) await daemon.run("decline", id);
}

test("a second click, quick or slow, does not approve the next call", PATIENCE, async (t) => {
  t.after(declineAll);
  const { page, ask, remove, refreshed } = await start(t);
  for (const url of ["/a", "/b", "/c"]) await ask(url);
  const first = page.getByRole("button", { name: /^Approve/ }).first();
  const [place, label] = [await first.boundingBox(), await first.getAttribute("aria-label")];
  await first.dblclick();
  await page.getByText("closed", { exact: true }).waitFor();
  await refreshed();
  assert.deepEqual(await page.getByRole("button", { name: label }).boundingBox(), place);
  await page.mouse.click(place.x + 5, place.y + 5);
  await refreshed();
  for (const url of ["/a", "/b", "/c"]) await remove(url);
  assert.equal(deleted.length, 1);
});

test("a repeated Enter does not approve the next call, and the focus stays in the list", PATIENCE, async (t) => {
  t.after(declineAll);
  const { page, ask, remove, tabTo, refreshed } = await start(t);
  const [{ approve }] = [await ask("/d"), await ask("/e")];
  await tabTo(approve);
  await page.keyboard.press("Enter");
  await approve.waitFor({ state: "detached" });
  assert.ok(await hasFocus(page.locator("#approvals")));
  await page.keyboard.press("Enter");
  await refreshed();
  for (const url of ["/d", "/e"]) await remove(url);
  assert.deepEqual(deleted, ["/d"]);
});

test("a decision that comes too late says so", PATIENCE, async (t) => {
  const { page, ask, said } = await start(t);
  const { id, approve } = await ask("/late");
  await page.route("**/api/approve/*", (route) => daemon.run("decline", id).then(() => route.continue()));
  await approve.click();
  await said("decided elsewhere");
});
