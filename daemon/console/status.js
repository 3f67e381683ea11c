// How the daemon and the page's key are doing.

import { el } from "./dom.js";
import { moment, plural, span } from "./format.js";
import { badge, code, facts } from "./parts.js";

/** @import { State } from "./types.js" */
/** @typedef {"missing" | "damaged" | "expired" | "forbidden"} KeyProblem */

/** @type {Record<KeyProblem, [string, string]>} */
const KEY_PROBLEMS = {
  missing: ["The console needs a key", "Run this in a terminal for a link that carries a short-lived one."],
  damaged: ["This link is cut short or altered", "Copy all of it, or run this in a terminal for a fresh one."],
  expired: ["This key has expired", "Or it was revoked. Run this in a terminal for a fresh link."],
  forbidden: ["This key cannot open the console", "It lacks the console scope. Run this for a link that has it."],
};

/**
 * @param {KeyProblem} problem
 * @returns {HTMLElement}
 */
export function locked(problem) {
  const [title, advice] = KEY_PROBLEMS[problem];
  return el("div", { class: "card locked" }, el("h2", {}, title), el("p", {}, advice), code("http-mcp open"));
}

/**
 * @param {State} state
 * @param {number} seenAt when the daemon gave that state
 * @param {boolean} isAnswering
 * @returns {HTMLElement[]}
 */
export function daemon({ status, approvals }, seenAt, isAnswering) {
  const identity = [`version ${status.version}`, `pid ${status.pid}`];
  if (!isAnswering) return [facts(...identity, `last seen ${moment(seenAt)}`), badge("offline", "bad")];
  return [
    facts(...identity, `up ${span(seenAt - status.started_at)}`, plural(status.clients, "client")),
    ...(approvals.length > 0 ? [badge(`${approvals.length} to approve`, "warn")] : []),
    status.is_draining ? badge("stopping", "warn") : badge("live", "good"),
  ];
}

/**
 * @param {State | null} state
 * @param {string | null} outage why the last poll failed
 * @returns {HTMLElement[]}
 */
export function notices(state, outage) {
  if (outage) return [notice("The daemon is not answering", outage)];
  const all = [];
  if (state?.status.is_draining) {
    const advice = "It takes no new calls, and lets those that run finish. To start it again, run: http-mcp open";
    all.push(notice("The daemon is stopping", advice));
  }
  if (state?.config_error) {
    all.push(notice("config.toml has an error", `${state.config_error}\nSave the mended file; no restart is needed.`));
  }
  return all;
}

/** @type {(title: string, detail: string) => HTMLElement} */
const notice = (title, detail) =>
  el("div", { class: "notice", "data-key": title }, el("strong", {}, title), el("p", {}, detail));
