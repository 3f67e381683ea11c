// The page's one credential: a short-lived key for the relay, which adds the real ones.

const KEY_SLOT = "relay key";
const FRESH_LINK = "Press Enter where npm start is running, for a fresh link.";

export const EXAMPLE_GONE =
  "The example has stopped. Run npm start again, and use the link that it gives: each start has a new address.";

/** What the relay's statuses mean for the upstream. */
const TROUBLES: Record<number, string> = { 502: "could not be reached", 504: "did not answer in time" };

/** Moves the key out of the address bar. Session storage keeps it across a reload, for this tab only. */
export function takeKey(): string | null {
  const handed = new URLSearchParams(location.hash.slice(1)).get("key");
  if (handed) {
    sessionStorage.setItem(KEY_SLOT, handed);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem(KEY_SLOT);
}

/** `fetch`, with the key. It throws if the relay itself refuses, so a response is always `upstream`'s own. */
export async function relayFetch(upstream: string, url: string | URL, init?: RequestInit): Promise<Response> {
  const key = takeKey();
  if (!key) throw new Error(`This page needs a key. ${FRESH_LINK}`);
  const headers = new Headers(init?.headers);
  headers.set("authorization", `Bearer ${key}`);
  const response = await fetch(url, { ...init, headers }).catch((error: unknown) => {
    throw init?.signal?.aborted ? error : new Error(EXAMPLE_GONE);
  });
  if (!response.headers.has("http-mcp-refusal")) return response;
  if (response.status === 401) throw new Error(`This page's key has expired. ${FRESH_LINK}`);
  const { message } = (await response.json()) as { message: string };
  throw new Error(`${upstream} ${TROUBLES[response.status] ?? "was not asked"}. The relay says: ${message}`);
}
