// What the Approve, Decline and Cancel buttons do.

import { act, explain, Refusal } from "./api.js";

/** @import { Action } from "./api.js" */

const NOTE_MS = 8000;
const NOT_PENDING = "It had expired, or was decided elsewhere.";

/**
 * What to say when an action took effect, came too late, or failed.
 * @type {Record<Action, [string, string, string]>}
 */
const NOTES = {
  approve: ["Approved. It is sent once, when the agent repeats the call.", NOT_PENDING, "Not approved."],
  decline: ["Declined. It is not sent.", NOT_PENDING, "Not declined."],
  cancel: ["Cancelled.", "It had already ended.", "Not cancelled."],
};

/** Ids whose action is on its way, or has been made. @type {Set<string>} */
const spent = new Set();
/** @type {Map<Element, number>} */
const noteTimers = new Map();

/** @type {(id: string) => boolean} */
export const isSpent = (id) => spent.has(id);

/**
 * Answers the buttons within `root`.
 * @param {HTMLElement} root
 * @param {() => void} onChange called when an action starts, and when it ends
 * @returns {void}
 */
export function answerButtons(root, onChange) {
  root.addEventListener("click", async ({ target, detail: clicks }) => {
    if (!(target instanceof HTMLElement) || target.hasAttribute("aria-disabled") || clicks > 1) return;
    const { action, id } = /** @type {{action?: Action, id?: string}} */ (target.dataset);
    const note = target.closest("section")?.querySelector(".note");
    if (!action || !id || !note) return;
    spent.add(id);
    onChange();
    say(note, await perform(action, id));
    onChange();
  });
}

/**
 * @param {Action} action
 * @param {string} id
 * @returns {Promise<string>} what came of it
 */
async function perform(action, id) {
  const [done, late, failed] = NOTES[action];
  try {
    return (await act(action, id)) ? done : late;
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return late;
    spent.delete(id);
    return `${failed} ${explain(error)}`;
  }
}

/**
 * @param {Element} note
 * @param {string} text
 * @returns {void}
 */
function say(note, text) {
  note.textContent = text;
  clearTimeout(noteTimers.get(note));
  const timer = setTimeout(() => note.replaceChildren(), NOTE_MS);
  noteTimers.set(note, timer);
}
