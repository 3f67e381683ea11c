// The key that opens the daemon's console API.

const KEY_SLOT = "http-mcp console key";
const WHOLE_KEY = /^hmk_[0-9a-f]{64}$/;

/**
 * The key, moved out of the address bar if it is there. Session storage keeps it across a reload, for this tab only.
 * @returns {string | null}
 */
export function takeKey() {
  const handed = new URLSearchParams(location.hash.slice(1)).get("key");
  if (handed !== null) {
    sessionStorage.setItem(KEY_SLOT, handed);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return sessionStorage.getItem(KEY_SLOT);
}

/**
 * What is wrong with the key, as far as can be seen without asking the daemon.
 * @returns {"missing" | "damaged" | null}
 */
export function keyFlaw() {
  const key = takeKey();
  if (key === null) return "missing";
  return WHOLE_KEY.test(key) ? null : "damaged";
}
