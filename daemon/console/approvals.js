// Calls that wait for the person's decision.

import { el } from "./dom.js";
import { span } from "./format.js";
import { actionButton, badge, code, empty, facts } from "./parts.js";

/** @import { Listed } from "./steady.js" */
/** @import { Approval } from "./types.js" */

/**
 * @param {Listed<Approval>[]} all
 * @param {number} now
 * @param {(id: string) => boolean} canDecide
 * @returns {HTMLElement}
 */
export function approvals(all, now, canDecide) {
  if (all.length === 0) return empty("None. A call that matches a ", code("confirm"), " rule waits here for you.");
  return el("ul", {}, ...all.map((each) => approval(each, now, canDecide(each.id))));
}

/**
 * The buttons follow the whole question, so that no part of it is hidden from one who reaches them.
 * @param {Listed<Approval>} approval
 * @param {number} now
 * @param {boolean} canDecide
 * @returns {HTMLElement}
 */
function approval({ id, agent, profile, expires_at, text, isGone }, now, canDecide) {
  const isOff = isGone || !canDecide;
  const buttons = [
    actionButton("Decline", { action: "decline", id, label: `Decline ${id}`, isOff }),
    actionButton("Approve", { action: "approve", id, label: `Approve ${id}`, isOff }),
  ];
  const timing = isGone ? badge("closed", "plain") : `expires in ${span(expires_at - now)}`;
  return el(
    "li",
    { "data-key": id, class: isGone ? "approval gone" : "approval" },
    el("pre", {}, text),
    el("footer", {}, facts(agent, profile, id, timing), el("div", { class: "buttons" }, ...buttons)),
  );
}
