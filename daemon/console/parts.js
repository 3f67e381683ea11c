// The small elements that the panels share.

import { el } from "./dom.js";

/** @import { Action } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {"good" | "busy" | "warn" | "bad" | "plain"} Tone */

/** Errors that are no fault, or not a certain one. @type {Map<string, Tone>} */
const MILD_ERRORS = new Map([
  ["cancelled", "plain"],
  ["declined", "plain"],
  ["approval_required", "warn"],
  ["outcome_unknown", "warn"],
]);

/** @type {(text: string) => HTMLElement} */
export const code = (text) => el("code", {}, text);

/** @type {(text: string, tone: Tone) => HTMLElement} */
export const badge = (text, tone) => el("span", { class: `badge ${tone}` }, text);

/** @type {(...children: Child[]) => HTMLElement} */
export const empty = (...children) => el("p", { class: "empty" }, ...children);

/** @type {(...items: Child[]) => HTMLElement} */
export const facts = (...items) => el("div", { class: "facts" }, ...items.map((item) => item && el("span", {}, item)));

/** @type {(key: string, aside: Child, lines: Child[]) => HTMLElement} */
export const row = (key, aside, lines) =>
  el("li", { "data-key": key }, el("div", { class: "lines" }, ...lines), aside);

/** @type {(request: {method: string, url: string}) => HTMLElement} */
export const target = ({ method, url }) => el("span", { class: "target", title: url }, el("b", {}, method), " ", url);

/**
 * A button that `actions.js` answers. One that is off keeps the focus, which a `disabled` one would lose.
 * @param {string} text
 * @param {{action: Action, id: string, label: string, isOff: boolean}} button
 * @returns {HTMLElement}
 */
export function actionButton(text, { action, id, label, isOff }) {
  const attributes = { "data-action": action, "data-id": id, "aria-label": label, "aria-disabled": isOff && "true" };
  return el("button", { type: "button", ...attributes }, text);
}

/**
 * How a call ended.
 * @param {number | null} status
 * @param {string | null} error
 * @returns {HTMLElement}
 */
export function outcome(status, error) {
  if (error !== null) return badge(error.replaceAll("_", " "), MILD_ERRORS.get(error) ?? "bad");
  if (status === null) return badge("ok", "good");
  if (status >= 400) return badge(String(status), status >= 500 ? "bad" : "warn");
  return badge(String(status), status >= 300 ? "plain" : "good");
}
