// The daemon's console API, and the key that opens it. Times are epoch milliseconds.

/** @typedef {{message: string, bytes: number, total: number | null}} Progress */
/** @typedef {{id: string, agent: string, method: string, url: string, progress: Progress | null}} Work */
/** @typedef {Work & {started_at: number}} Call */
/**
 * @typedef {Work & {
 *   status: "running" | "waiting" | "done" | "failed", created_at: number, due_at: number | null, attempts: number
 * }} Job
 */
/** @typedef {{pid: number, version: string, socket: string, clients: number, started_at: number}} Status */
/** @typedef {{id: string, created_at: number, last_used: number, age_ms: number, idle_ms: number}} Session */
/**
 * @typedef {{
 *   key: string, expires_in_s: number, token_type: string, scope: string | null, has_refresh: boolean, profile?: string
 * }} Token
 */
/**
 * @typedef {{
 *   name: string, base_url: string, methods: string[] | null,
 *   login: "not_needed" | "logged_in" | "logged_out" | "pending"
 * }} Profile
 */
/**
 * @typedef {{
 *   time: number, agent: string, method: string, url: string,
 *   status: number | null, error: string | null, duration_ms: number, bytes: number
 * }} PastCall
 */
/**
 * @typedef {{
 *   status: Status, calls: Call[], jobs: Job[], sessions: Session[], tokens: Token[], profiles: Profile[],
 *   history: PastCall[], config_error: string | null
 * }} State
 */

const KEY_SLOT = "http-mcp console key";
const TIMEOUT_MS = 5000;

/** The daemon answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * The key, moved out of the address bar if it is there. Session storage keeps it across a reload, for this tab only.
 * @returns {string | null}
 */
export function takeKey() {
  const handed = new URLSearchParams(location.hash.slice(1)).get("key");
  if (handed) {
    sessionStorage.setItem(KEY_SLOT, handed);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return sessionStorage.getItem(KEY_SLOT);
}

/** @returns {Promise<State>} */
export async function fetchState() {
  const response = await send("GET", "state");
  return response.json();
}

/**
 * @param {string} id a call's or a job's
 * @returns {Promise<void>}
 */
export async function cancel(id) {
  await send("POST", `cancel/${encodeURIComponent(id)}`);
}

/**
 * @param {string} method
 * @param {string} path
 * @returns {Promise<Response>}
 */
async function send(method, path) {
  const response = await fetch(`/console/api/${path}`, {
    method,
    headers: { authorization: `Bearer ${takeKey()}` },
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw new Refusal(response.status, refusal?.message ?? `status ${response.status}`);
}
