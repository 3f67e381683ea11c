// Keeps a list's rows where they are while the pointer aims at one, so that a click lands on what was seen.

/**
 * An item as a list shows it. One that is gone only keeps its place.
 * @template T
 * @typedef {T & {isGone: boolean}} Listed
 */

/** How long a list stays still after the pointer last moved or pressed on a row. On a button, it stays still. */
const LINGER_MS = 1500;

/** `items` are those that the pointer last found. @type {{list: Element, items: unknown, until: number} | null} */
let hold = null;
/** What each list last showed. @type {Map<Element, Listed<{id: string}>[]>} */
const shown = new Map();

/**
 * @param {Element} list
 * @returns {boolean}
 */
export function isHeld(list) {
  if (hold && Date.now() > hold.until) release();
  return hold?.list === list;
}

/**
 * The items for `list` to show: `current`, except that while it is held none leaves or moves, and new ones come last.
 * @template {{id: string}} T
 * @param {Element} list
 * @param {T[]} current
 * @returns {Listed<T>[]}
 */
export function steady(list, current) {
  const before = /** @type {Listed<T>[]} */ ((isHeld(list) && hold?.items) || []);
  const places = new Map(before.map((item) => [item.id, { ...item, isGone: true }]));
  for (const item of current) places.set(item.id, { ...item, isGone: false });
  const items = [...places.values()];
  shown.set(list, items);
  return items;
}

/** @returns {void} */
export function release() {
  hold = null;
  for (const element of document.querySelectorAll("[style]")) element.removeAttribute("style");
}

/**
 * Fixes the height of whatever could push `list`'s rows about: the rows, and all that grows above them.
 * @param {Element} list
 * @returns {void}
 */
function pin(list) {
  const above = [...document.querySelectorAll(".masthead, .notices, .list, .note")].filter(
    (element) => element.compareDocumentPosition(list) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  const elements = /** @type {HTMLElement[]} */ ([...above, ...list.querySelectorAll(":scope > ul > li")]);
  const heights = elements.map((element) => element.getBoundingClientRect().height);
  list.removeAttribute("style");
  // A page that shrinks while scrolled to its end would move too.
  document.body.style.minHeight = `${document.body.offsetHeight}px`;
  elements.forEach(({ style }, index) => {
    style.height = `${heights[index]}px`;
    style.overflowY = "auto";
  });
}

/**
 * @param {PointerEvent} event
 * @returns {void}
 */
function follow({ target, pointerType }) {
  if (!(target instanceof Element)) return;
  const list = target.closest("li, tr")?.closest(".list");
  if (!list) return linger();
  if (!isHeld(list)) pin(list);
  const isAiming = pointerType !== "touch" && target.closest("[data-action]");
  hold = { list, items: shown.get(list), until: isAiming ? Infinity : Date.now() + LINGER_MS };
}

/** @returns {void} */
function linger() {
  if (hold) hold.until = Math.min(hold.until, Date.now() + LINGER_MS);
}

document.addEventListener("pointermove", follow);
document.addEventListener("pointerdown", follow);
document.addEventListener("keydown", linger);
document.documentElement.addEventListener("pointerleave", linger);
window.addEventListener("blur", linger);
window.addEventListener("resize", release);
