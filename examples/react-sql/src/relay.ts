// The page's one credential: a short-lived key for the relay, which adds the real ones.

const KEY_SLOT = "relay key";
const FRESH_LINK = "Press Enter where npm start is running, for a fresh link.";

/** Moves the key out of the address bar. Session storage keeps it across a reload, for this tab only. */
export function takeKey(): string | null {
  const handed = new URLSearchParams(location.hash.slice(1)).get("key");
  if (handed) {
    sessionStorage.setItem(KEY_SLOT, handed);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem(KEY_SLOT);
}

/** `fetch`, with the key. */
export async function relayFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const key = takeKey();
  if (!key) throw new Error(`This page needs a key. ${FRESH_LINK}`);
  const headers = new Headers(init?.headers);
  headers.set("authorization", `Bearer ${key}`);
  const response = await fetch(url, { ...init, headers });
  if (await refusesKey(response)) throw new Error(`This page's key has expired. ${FRESH_LINK}`);
  return response;
}

/** A provider's 401 passes through the relay too, but is not shaped like the relay's `{error, message}`. */
async function refusesKey(response: Response): Promise<boolean> {
  if (response.status !== 401) return false;
  const body = await response
    .clone()
    .json()
    .catch(() => null);
  return typeof body?.error === "string" && typeof body.message === "string";
}
