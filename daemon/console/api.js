// The daemon's console API.

import { takeKey } from "./key.js";

/** @import { PastCall, State } from "./types.js" */
/** @typedef {"approve" | "decline" | "cancel"} Action */

/** The most rows of history in one answer. */
export const HISTORY_PAGE = 200;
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

/** @type {() => Promise<State>} */
export const fetchState = () => send("GET", "state");

/** @type {(query: URLSearchParams) => Promise<PastCall[]>} */
export const searchHistory = async (query) => (await send("GET", `history?${query}`)).rows;

/**
 * @param {Action} action
 * @param {string} id an approval's, a call's or a job's
 * @returns {Promise<boolean>} false if it was gone
 */
export async function act(action, id) {
  const answer = await send("POST", `${action}/${encodeURIComponent(id)}`);
  return action === "cancel" ? answer.cancelled : answer.decided;
}

/**
 * Why a request failed, for a person.
 * @param {unknown} error
 * @returns {string}
 */
export function explain(error) {
  if (error instanceof Refusal) return error.message;
  if (error instanceof DOMException && error.name === "TimeoutError") {
    return `The daemon was silent for ${TIMEOUT_MS / 1000} s. To check on it, run: http-mcp doctor`;
  }
  return "The daemon has stopped. To start it again, run: http-mcp open";
}

/**
 * @param {string} method
 * @param {string} path
 * @returns {Promise<any>} the answer's JSON
 */
async function send(method, path) {
  const response = await fetch(`/console/api/${path}`, {
    method,
    headers: { authorization: `Bearer ${takeKey()}` },
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => null);
  throw new Refusal(response.status, refusal?.message ?? `status ${response.status}`);
}
