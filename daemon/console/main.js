// Polls the daemon, and keeps the page in step with it.

import { profiles, sessions, tokens } from "./accounts.js";
import { answerButtons, isSpent } from "./actions.js";
import { explain, fetchState, Refusal } from "./api.js";
import { approvals } from "./approvals.js";
import { byId, patch } from "./dom.js";
import { keyFlaw } from "./key.js";
import { followHistory } from "./search.js";
import { daemon, locked, notices } from "./status.js";
import { release, steady } from "./steady.js";
import { calls, jobs, orderJobs } from "./work.js";

/** @import { KeyProblem } from "./status.js" */
/** @import { State } from "./types.js" */

const POLL_MS = 500;
/** A hidden tab needs only the count of approvals in its title. */
const HIDDEN_POLL_MS = 5000;
const JOBS_PAGE = 50;
const TITLE = document.title;
/** @type {Record<number, KeyProblem>} */
const KEY_REFUSALS = { 401: "expired", 403: "forbidden" };

/** The last answer, which stays on show while the daemon is away. @type {State | null} */
let state = null;
/** When it came. Every timer on the page counts up to this, so they stop with the daemon. */
let seenAt = 0;
/** Approvals that were on show a poll ago. A newer one may have appeared under a click. @type {Set<string>} */
let settled = new Set();
/** @type {KeyProblem | null} */
let keyProblem = null;
/** Why the last poll failed. @type {string | null} */
let outage = null;
let mostJobs = JOBS_PAGE;
/** Ends the pause between polls. @type {() => void} */
let wake = () => {};

/** @returns {void} */
function render() {
  const shown = keyProblem ? null : state;
  if (keyProblem || outage) release();
  const waiting = outage ? 0 : shown?.approvals.length;
  document.title = waiting ? `(${waiting}) ${TITLE}` : TITLE;
  patch(byId("locked"), keyProblem ? [locked(keyProblem)] : []);
  patch(byId("notices"), keyProblem ? [] : notices(state, outage));
  patch(byId("daemon"), shown ? daemon(shown, seenAt, outage === null) : []);
  byId("panels").hidden = shown === null;
  byId("panels").classList.toggle("stale", outage !== null);
  if (shown) renderPanels(shown);
}

/**
 * @param {State} state
 * @returns {void}
 */
function renderPanels(state) {
  const firstJobs = orderJobs(state.jobs).slice(0, mostJobs);
  const panels = {
    approvals: approvals(steady(byId("approvals"), state.approvals), seenAt, (id) => canAct(id) && settled.has(id)),
    calls: calls(steady(byId("calls"), state.calls), seenAt, canAct),
    jobs: jobs(steady(byId("jobs"), firstJobs), seenAt, canAct),
    profiles: profiles(state.profiles, state.config_error !== null),
    sessions: sessions(state.sessions),
    tokens: tokens(state.tokens),
  };
  for (const [id, content] of Object.entries(panels)) patch(byId(id), [content]);
  byId("jobs-more").hidden = state.jobs.length <= mostJobs;
  patch(byId("jobs-more"), [new Text(`Show more of ${state.jobs.length}`)]);
  if (!outage) followHistory(state);
}

/** @type {(id: string) => boolean} */
const canAct = (id) => outage === null && !isSpent(id);

/** @returns {Promise<void>} */
async function refresh() {
  const flaw = keyFlaw();
  if (flaw) {
    keyProblem = flaw;
    return;
  }
  try {
    const fresh = await fetchState();
    settled = new Set(state?.approvals.map(({ id }) => id));
    state = fresh;
    seenAt = Date.now();
    keyProblem = outage = null;
  } catch (error) {
    keyProblem = (error instanceof Refusal && KEY_REFUSALS[error.status]) || null;
    outage = explain(error);
  }
}

/**
 * A page whose key is no good waits for an event instead of polling.
 * @returns {Promise<void>}
 */
function pause() {
  return new Promise((resolve) => {
    wake = resolve;
    if (!keyProblem) setTimeout(resolve, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
  });
}

answerButtons(byId("panels"), render);
byId("jobs-more").addEventListener("click", () => {
  mostJobs += JOBS_PAGE;
  render();
});
document.addEventListener("visibilitychange", () => wake());
// A fresh link pasted into this tab differs only in its fragment, so the page does not load again.
window.addEventListener("hashchange", () => wake());

for (;;) {
  await refresh();
  render();
  await pause();
}
