// Drives page/client.js.

import { openTab } from "./support.js";

/** Opens the page at `origin`, ready for `start`. */
export async function clientTab(t, browser, origin) {
  const tab = await openTab(t, browser, `${origin}/`);
  const { page } = tab;
  return {
    ...tab,
    start: (options) => page.evaluate((given) => window.start(given), options),
    press: (name) => page.getByRole("button", { name }).click(),
    seen: (count) => page.waitForFunction((wanted) => window.events.length >= wanted, count),
    /** Every event, once the call has ended. */
    async outcome() {
      await page.waitForFunction(() => window.events.some(({ kind }) => kind !== "progress"));
      return page.evaluate(() => window.events);
    },
  };
}
