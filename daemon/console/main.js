// Polls the daemon while the page is visible, and keeps the page in step with it.

import { cancel, fetchState, Refusal, takeKey } from "./api.js";
import { byId, patch } from "./dom.js";
import * as views from "./views.js";

const POLL_MS = 500;
const NOTICE_MS = 6000;
/** @type {Record<number, views.KeyProblem>} */
const KEY_REFUSALS = { 401: "expired", 403: "forbidden" };

const filter = /** @type {HTMLInputElement} */ (byId("filter"));

/** Ids whose cancel is on its way. @type {Set<string>} */
const cancelling = new Set();
/** The last answer, which stays on show while the daemon is away. @type {import("./api.js").State | null} */
let state = null;
/** @type {views.KeyProblem | null} */
let keyProblem = null;
/** Why the last poll failed. @type {string | null} */
let outage = null;
/** @type {{message: string, until: number} | null} */
let failedCancel = null;
/** Ends the pause between polls. @type {() => void} */
let wake = () => {};

/** @returns {void} */
function render() {
  const shown = keyProblem ? null : state;
  patch(byId("locked"), keyProblem ? [views.locked(keyProblem)] : []);
  patch(byId("notices"), keyProblem ? [] : notices());
  patch(byId("daemon"), shown ? views.daemon(shown.status, outage === null) : []);
  byId("panels").hidden = shown === null;
  byId("panels").classList.toggle("stale", outage !== null);
  if (!shown) return;
  patch(byId("calls"), [views.calls(shown.calls, cancelling)]);
  patch(byId("jobs"), [views.jobs(shown.jobs, cancelling)]);
  patch(byId("history"), [views.pastCalls(shown.history, filter.value)]);
  patch(byId("profiles"), [views.profiles(shown.profiles)]);
  patch(byId("sessions"), [views.sessions(shown.sessions)]);
  patch(byId("tokens"), [views.tokens(shown.tokens)]);
}

/** @returns {HTMLElement[]} */
function notices() {
  const all = [];
  if (outage) all.push(views.notice("The daemon is not answering", outage));
  if (state?.config_error) all.push(views.notice("config.toml has an error", state.config_error));
  if (failedCancel && Date.now() < failedCancel.until) all.push(views.notice("Not cancelled", failedCancel.message));
  return all;
}

/** @type {(error: unknown) => string} */
const explain = (error) =>
  error instanceof Refusal ? error.message : "It may have stopped. To start it again, run: http-mcp open";

/** @returns {Promise<void>} */
async function refresh() {
  if (!takeKey()) {
    keyProblem = "missing";
    return;
  }
  try {
    state = await fetchState();
    keyProblem = outage = null;
  } catch (error) {
    keyProblem = (error instanceof Refusal && KEY_REFUSALS[error.status]) || null;
    outage = explain(error);
  }
}

/**
 * @param {string} id
 * @returns {Promise<void>}
 */
async function requestCancel(id) {
  cancelling.add(id);
  render();
  try {
    await cancel(id);
  } catch (error) {
    failedCancel = { message: explain(error), until: Date.now() + NOTICE_MS };
  }
  cancelling.delete(id);
  wake();
}

/**
 * A hidden page, or one whose key is no good, waits for an event instead of polling.
 * @returns {Promise<void>}
 */
function pause() {
  return new Promise((resolve) => {
    wake = resolve;
    if (!document.hidden && !keyProblem) setTimeout(resolve, POLL_MS);
  });
}

byId("panels").addEventListener("click", ({ target }) => {
  const id = target instanceof HTMLElement && target.dataset.cancel;
  if (id) void requestCancel(id);
});
filter.addEventListener("input", render);
document.addEventListener("visibilitychange", () => wake());
// A fresh link pasted into this tab differs only in its fragment, so the page does not load again.
window.addEventListener("hashchange", () => wake());

for (;;) {
  await refresh();
  render();
  await pause();
}
