// The console as a person uses it, and the agents whose calls it shows.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { openTab } from "./support.js";

export const SCREENS = { desktop: { width: 1280, height: 800 }, phone: { width: 360, height: 740 } };
const MOST_TAB_STOPS = 30;

export async function openConsole(t, browser, link, screen = SCREENS.desktop) {
  const tab = await openTab(t, browser, link);
  const { page } = tab;
  await page.setViewportSize(screen);
  return {
    ...tab,
    panel: (name) => page.getByRole("region", { name }),
    heading: (name) => page.getByRole("heading", { name }).waitFor(),
    /** Waits until the page has drawn a state that it asked for after now. */
    async refreshed() {
      for (let poll = 0; poll < 2; poll++) await page.waitForRequest("**/api/state");
    },
    /** Presses Tab until `control` has the focus. */
    async tabTo(control) {
      await control.waitFor();
      for (let stop = 0; stop < MOST_TAB_STOPS; stop++) {
        if (await hasFocus(control)) return;
        await page.keyboard.press("Tab");
      }
      throw new Error(`Tab does not reach ${control}`);
    },
    scrollsSideways: () =>
      page.locator("html, .list, .scroll").evaluateAll((all) => all.some((box) => box.scrollWidth > box.clientWidth)),
  };
}

export const hasFocus = (control) => control.evaluate((element) => element === document.activeElement);

/** An agent on stdio, whose host cannot ask. It gives the `http` tool as a function, which answers errors too. */
export async function startAgent(t, daemon, name = "agent") {
  const client = new Client({ name, version: "1.0.0" });
  const command = process.env.HTTP_MCP_BIN;
  await client.connect(new StdioClientTransport({ command, env: { HTTP_MCP_HOME: daemon.home }, cwd: daemon.home }));
  t.after(() => client.close());
  return async (args) => JSON.parse((await client.callTool({ name: "http", arguments: args })).content[0].text);
}

/** Runs `work` for each number below `count`, a few at a time. */
export async function repeat(count, work) {
  let next = 0;
  const worker = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: 8 }, worker));
}

export async function killDaemon(daemon) {
  process.kill(JSON.parse(await daemon.run("status", "--json")).pid, "SIGKILL");
}
