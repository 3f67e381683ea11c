// Building and updating elements. Strings only ever become text nodes, so nothing that a server sent is parsed as HTML.

/** @typedef {Node | string | null | false | undefined} Child */

/**
 * An element. Attributes and children that are null, undefined or false are left out.
 * @param {string} tag
 * @param {Record<string, string | number | null | undefined | false>} attributes
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no #${id}`);
  return element;
}

/**
 * Makes `parent`'s children look like `wanted`, keeping the nodes that it can: replacing them on every poll would
 * lose focus, selected text and any click in progress. Elements are matched by tag and `data-key`.
 * @param {Element} parent
 * @param {Node[]} wanted
 * @returns {void}
 */
export function patch(parent, wanted) {
  const unused = [...parent.childNodes];
  const children = wanted.map((node) => {
    const index = unused.findIndex((old) => old.nodeName === node.nodeName && keyOf(old) === keyOf(node));
    const [old] = index < 0 ? [] : unused.splice(index, 1);
    if (old) update(old, node);
    return old ?? node;
  });
  for (const old of unused) remove(old);
  children.forEach((child, index) => {
    const current = parent.childNodes[index] ?? null;
    if (current !== child) parent.insertBefore(child, current);
  });
}

/**
 * Focus that was inside goes to the list around it. On a neighbour's button, a repeated key would press that.
 * @param {ChildNode} node
 * @returns {void}
 */
function remove(node) {
  const heir = node.contains(document.activeElement) && node.parentElement?.closest("[tabindex]");
  node.remove();
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * @param {Node} node
 * @returns {string | null}
 */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/**
 * @param {Node} old
 * @param {Node} wanted
 * @returns {void}
 */
function update(old, wanted) {
  if (old.isEqualNode(wanted)) return;
  if (!(old instanceof Element && wanted instanceof Element)) {
    old.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // Only steady.js sets a style, and it removes its own.
    if (name !== "style" && !wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) old.setAttribute(name, value);
  patch(old, [...wanted.childNodes]);
}
