// Past calls as a table, whose rows open.

import { el } from "./dom.js";
import { bytes, duration, moment } from "./format.js";
import { badge, facts, outcome, target } from "./parts.js";

/** @import { Child } from "./dom.js" */
/** @import { Hop, PastCall, Session } from "./types.js" */

const TITLES = ["Time", "Status", "Request", "Agent", "Took", "Size"];

/**
 * @param {PastCall[]} all
 * @param {Set<number>} opened ids
 * @param {Session[]} sessions
 * @returns {HTMLElement}
 */
export function pastCalls(all, opened, sessions) {
  const head = el("tr", {}, ...TITLES.map((title) => el("th", { scope: "col", class: title.toLowerCase() }, title)));
  const rows = all.flatMap((call) =>
    opened.has(call.id) ? [summary(call, true), details(call, sessions)] : [summary(call, false)],
  );
  return el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows));
}

/**
 * @param {PastCall} call
 * @param {boolean} isOpen
 * @returns {HTMLElement}
 */
function summary(call, isOpen) {
  const cells = {
    time: el("time", {}, moment(call.time)),
    status: outcome(call.status, call.error),
    request: el("button", { type: "button", "aria-expanded": String(isOpen) }, target(call)),
    agent: call.agent,
    took: duration(call.duration_ms),
    size: bytes(call.bytes),
  };
  const columns = Object.entries(cells).map(([name, content]) => el("td", { class: name }, content));
  return el("tr", { class: "summary", "data-key": call.id }, ...columns);
}

/**
 * @param {PastCall} call
 * @param {Session[]} sessions
 * @returns {HTMLElement}
 */
function details(call, sessions) {
  const sessionName = sessions.find(({ id }) => id === call.session)?.name;
  /** @type {Record<string, Child>} */
  const entries = {
    Reason: reason(call),
    Request: target(call),
    Call: facts(`number ${call.id}`, call.is_write ? "a write" : "a read", new Date(call.time).toLocaleString()),
    Agent: call.agent,
    Profile: call.profile,
    Session: sessionName ? facts(sessionName, call.session) : call.session,
    "Query names": call.query_names.join(", "),
    "Header names": call.header_names.join(", "),
    Hops: call.hops.length > 0 && el("ol", {}, ...call.hops.map(hop)),
  };
  const terms = Object.entries(entries).flatMap(([term, value]) =>
    value ? [el("dt", {}, term), el("dd", {}, value)] : [],
  );
  const cell = el("td", { colspan: TITLES.length }, el("dl", {}, ...terms));
  return el("tr", { class: "details", "data-key": `${call.id} details` }, cell);
}

/**
 * @param {PastCall} call
 * @returns {string | null}
 */
function reason({ message, error, status }) {
  if (message !== null) return message;
  if (error === "outcome_unknown") return "The call was cut off. The server may have acted on it.";
  if (error !== null) return error.replaceAll("_", " ");
  return status !== null && status >= 400 ? `The server answered ${status}. History keeps no bodies.` : null;
}

/**
 * @param {Hop} hop
 * @returns {HTMLElement}
 */
function hop(hop) {
  const answer = hop.status === null ? badge("no answer", "plain") : outcome(hop.status, null);
  return el("li", {}, answer, target(hop), el("span", { class: "plain" }, duration(hop.ms)));
}
