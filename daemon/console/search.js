// The History panel: which past calls it shows, and which of them are open.

import { explain, HISTORY_PAGE, searchHistory } from "./api.js";
import { byId, patch } from "./dom.js";
import { plural } from "./format.js";
import { pastCalls } from "./history.js";
import { code, empty } from "./parts.js";
import { isHeld } from "./steady.js";

/** @import { PastCall, State } from "./types.js" */

const TYPING_PAUSE_MS = 150;

const form = /** @type {HTMLFormElement} */ (byId("search"));
const list = byId("history");

/** @type {Pick<State, "history" | "sessions">} */
let latest = { history: [], sessions: [] };
/** @type {PastCall[]} */
let rows = [];
/** The search that found `rows`. Empty if they are just the newest. */
let shownQuery = "";
/** The newest call when the last search began. @type {number | undefined} */
let searchedUpTo;
/** @type {Set<number>} */
const opened = new Set();
let hasOlder = false;
let showsOlder = false;
/** @type {string | null} */
let problem = null;
/** The one search whose answer is still wanted. @type {Promise<PastCall[]> | null} */
let awaited = null;
/** @type {number | undefined} */
let typingTimer;

/**
 * Keeps up with the daemon, unless the person is reading what is there.
 * @param {State} state
 * @returns {void}
 */
export function followHistory(state) {
  latest = state;
  if (isPaused() || isHeld(list) || awaited || typingTimer) return;
  if (query().size === 0 || searchedUpTo !== state.history[0]?.id || problem) showNewest();
}

/** @type {() => boolean} */
const isPaused = () => opened.size > 0 || showsOlder;

/** @returns {URLSearchParams} */
function query() {
  const fields = new URLSearchParams();
  new FormData(form).forEach((value, name) => {
    if (String(value).trim()) fields.set(name, String(value).trim());
  });
  return fields;
}

/** @returns {void} */
function showNewest() {
  searchedUpTo = latest.history[0]?.id;
  if (query().size === 0) show([], latest.history);
  else void search([]);
}

/** @returns {void} */
function startOver() {
  clearTimeout(typingTimer);
  typingTimer = undefined;
  awaited = null;
  opened.clear();
  list.scrollTop = 0;
  showNewest();
}

/**
 * Shows `newer`, and then the page of matches that follows them.
 * @param {PastCall[]} newer
 * @returns {Promise<void>}
 */
async function search(newer) {
  const fields = query();
  const last = newer.at(-1);
  if (last) fields.set("before", String(last.id));
  const request = (awaited = searchHistory(fields));
  const answer = await request.catch(explain);
  if (awaited !== request) return;
  awaited = null;
  if (typeof answer !== "string") return show(newer, answer);
  problem = answer;
  render();
}

/**
 * @param {PastCall[]} newer
 * @param {PastCall[]} page
 * @returns {void}
 */
function show(newer, page) {
  rows = [...newer, ...page];
  shownQuery = query().toString();
  hasOlder = page.length >= HISTORY_PAGE;
  showsOlder = newer.length > 0;
  problem = null;
  render();
}

/** @returns {void} */
function render() {
  patch(list, [rows.length > 0 ? pastCalls(rows, opened, latest.sessions) : nothing()]);
  byId("history-older").hidden = !hasOlder;
  byId("history-resume").hidden = !isPaused();
  patch(byId("history-note"), [new Text(note())]);
}

/** @type {() => HTMLElement} */
const nothing = () =>
  shownQuery
    ? empty("No match in the whole history.")
    : empty("No calls yet. Try ", code("http-mcp get https://example.com"), ".");

/** @returns {string} */
function note() {
  if (problem) return `The search failed. ${problem}`;
  const count = `${hasOlder ? "The newest " : ""}${plural(rows.length, shownQuery ? "matching call" : "call")}.`;
  return isPaused() ? `${count} Paused while you read.` : count;
}

form.addEventListener("input", () => {
  awaited = null;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(startOver, TYPING_PAUSE_MS);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  startOver();
});
list.addEventListener("click", ({ target }) => {
  const summary = target instanceof Element && target.closest(".summary");
  if (!summary) return;
  const id = Number(summary.getAttribute("data-key"));
  if (!opened.delete(id)) opened.add(id);
  render();
  if (opened.has(id)) summary.nextElementSibling?.scrollIntoView({ block: "nearest" });
});
byId("history-older").addEventListener("click", () => void search(rows));
byId("history-resume").addEventListener("click", startOver);
