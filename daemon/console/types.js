// What the daemon's console API answers. Times are epoch milliseconds. Only the type checker reads this file.

/**
 * @typedef {{
 *   pid: number, version: string, socket: string, clients: number, started_at: number, is_draining: boolean
 * }} Status
 */
/**
 * @typedef {{
 *   id: string, agent: string, profile: string | null, created_at: number, expires_at: number, text: string
 * }} Approval
 */
/** @typedef {{message: string, bytes: number, total: number | null}} Progress */
/** @typedef {{id: string, agent: string, method: string, url: string, progress: Progress | null}} Work */
/** @typedef {Work & {started_at: number}} Call */
/**
 * @typedef {Work & {
 *   status: "running" | "waiting" | "done" | "failed", created_at: number, due_at: number | null, attempts: number,
 *   http_status: number | null, error: string | null
 * }} Job
 */
/**
 * @typedef {{
 *   id: string, name: string | null, scope: string, hosts: string[], age_ms: number, idle_ms: number
 * }} Session
 */
/**
 * @typedef {{
 *   key: string, expires_in_s: number, token_type: string, scope: string | null, has_refresh: boolean, profile?: string
 * }} Token
 */
/** @typedef {{verification_uri: string, user_code: string, verification_uri_complete?: string}} DevicePrompt */
/**
 * @typedef {{
 *   name: string, base_url: string, methods: string[] | null,
 *   login: "not_needed" | "logged_in" | "logged_out" | "pending",
 *   api?: string, description?: string, problem?: string, device_prompt?: DevicePrompt
 * }} Profile
 */
/** @typedef {{method: string, url: string, status: number | null, ms: number}} Hop */
/**
 * @typedef {{
 *   id: number, time: number, agent: string, method: string, url: string, is_write: boolean,
 *   status: number | null, error: string | null, message: string | null, duration_ms: number, bytes: number,
 *   profile: string | null, session: string | null, query_names: string[], header_names: string[], hops: Hop[]
 * }} PastCall
 */
/**
 * @typedef {{
 *   status: Status, approvals: Approval[], calls: Call[], jobs: Job[], sessions: Session[], tokens: Token[],
 *   profiles: Profile[], history: PastCall[], config_error: string | null
 * }} State
 */

export {};
