// The daemon's state as elements. Nothing here fetches or touches the page.

import { el } from "./dom.js";
import { bytes, duration, moment, plural, span } from "./format.js";

/** @import { Call, Job, PastCall, Profile, Progress, Session, Status, Token, Work } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {"good" | "busy" | "warn" | "bad" | "plain"} Tone */
/** @typedef {"missing" | "expired" | "forbidden"} KeyProblem */

/** @type {Record<Job["status"], Tone>} */
const JOB_TONES = { running: "busy", waiting: "warn", done: "good", failed: "bad" };

/** @type {Record<Profile["login"], [string, Tone]>} */
const LOGIN_BADGES = {
  not_needed: ["ready", "plain"],
  logged_in: ["logged in", "good"],
  logged_out: ["logged out", "warn"],
  pending: ["awaiting login", "busy"],
};

/** @type {Record<KeyProblem, [string, string]>} */
const KEY_PROBLEMS = {
  missing: ["The console needs a key", "Run this in a terminal for a link that carries a short-lived one."],
  expired: ["This key has expired", "Or it was revoked. Run this in a terminal for a fresh link."],
  forbidden: ["This key cannot open the console", "It lacks the console scope. Run this for a link that has it."],
};

/**
 * @param {KeyProblem} problem
 * @returns {HTMLElement}
 */
export function locked(problem) {
  const [title, advice] = KEY_PROBLEMS[problem];
  return el("div", { class: "card locked" }, el("h2", {}, title), el("p", {}, advice), code("http-mcp open"));
}

/**
 * @param {string} title
 * @param {string} detail
 * @returns {HTMLElement}
 */
export function notice(title, detail) {
  return el("div", { class: "notice", "data-key": title }, el("strong", {}, title), el("p", {}, detail));
}

/**
 * @param {Status} status
 * @param {boolean} live whether the last poll was answered
 * @returns {HTMLElement[]}
 */
export function daemon(status, live) {
  const uptime = live && `up ${span(Date.now() - status.started_at)}`;
  return [
    facts(`version ${status.version}`, `pid ${status.pid}`, uptime, live && plural(status.clients, "client")),
    live ? badge("live", "good") : badge("offline", "bad"),
  ];
}

/**
 * @param {Call[]} all
 * @param {Set<string>} cancelling
 * @returns {HTMLElement}
 */
export function calls(all, cancelling) {
  if (all.length === 0) return empty("Nothing in flight. An agent's call shows here while it runs.");
  const rows = all.map((call) =>
    row(call.id, cancelButton(call, cancelling), [
      target(call),
      facts(call.agent, span(Date.now() - call.started_at), progressText(call.progress)),
      progressBar(call.progress),
    ]),
  );
  return el("ul", {}, ...rows);
}

/**
 * @param {Job[]} all
 * @param {Set<string>} cancelling
 * @returns {HTMLElement}
 */
export function jobs(all, cancelling) {
  if (all.length === 0) return empty("No jobs. A call with ", code("background: true"), " starts one.");
  const ordered = all.toSorted((a, b) => Number(isOver(a)) - Number(isOver(b)) || b.created_at - a.created_at);
  const rows = ordered.map((job) => {
    const running = job.status === "running";
    const timing =
      job.status === "waiting" && job.due_at !== null
        ? `next try in ${span(job.due_at - Date.now())}`
        : `started ${span(Date.now() - job.created_at)} ago`;
    const attempts = job.attempts > 0 && plural(job.attempts, "attempt");
    return row(job.id, !isOver(job) && cancelButton(job, cancelling), [
      target(job),
      facts(
        badge(job.status, JOB_TONES[job.status]),
        job.agent,
        timing,
        attempts,
        running && progressText(job.progress),
      ),
      running && progressBar(job.progress),
    ]);
  });
  return el("ul", {}, ...rows);
}

/**
 * @param {PastCall[]} all
 * @param {string} filter words that a row must all contain
 * @returns {HTMLElement}
 */
export function pastCalls(all, filter) {
  if (all.length === 0) return empty("No calls yet. Try ", code("http-mcp get https://example.com"), ".");
  const words = filter.toLowerCase().split(/\s+/);
  const matching = all.filter((call) => {
    const text = [call.agent, call.method, call.url, call.status, call.error].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  if (matching.length === 0) return empty(`No match in the last ${plural(all.length, "call")}.`);
  const titles = ["Time", "Status", "Request", "Agent", "Took", "Size"];
  const head = el("tr", {}, ...titles.map((title) => el("th", { scope: "col", class: title.toLowerCase() }, title)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, ...matching.map(pastCall)));
}

/**
 * @param {Profile[]} all
 * @returns {HTMLElement}
 */
export function profiles(all) {
  if (all.length === 0) {
    return empty(
      "None. A ",
      code("[profile.NAME]"),
      " in config.toml holds credentials that agents use but never see.",
    );
  }
  const rows = all.map((profile) =>
    row(profile.name, badge(...LOGIN_BADGES[profile.login]), [
      el("strong", {}, profile.name),
      facts(profile.base_url, profile.methods?.join(", ")),
      profile.login === "logged_out" && facts(code(`http-mcp login ${profile.name}`)),
    ]),
  );
  return el("ul", {}, ...rows);
}

/**
 * @param {Session[]} all
 * @returns {HTMLElement}
 */
export function sessions(all) {
  if (all.length === 0) return empty("None. An agent opens a cookie jar with ", code("session_create"), ".");
  const rows = all.map((session) =>
    row(session.id, null, [
      identifier(session.id),
      facts(`used ${span(session.idle_ms)} ago`, `${span(session.age_ms)} old`),
    ]),
  );
  return el("ul", {}, ...rows);
}

/**
 * @param {Token[]} all
 * @returns {HTMLElement}
 */
export function tokens(all) {
  if (all.length === 0) return empty("None cached. Their expiry and scope show here, never their values.");
  const rows = all.map((token) => {
    const left = token.expires_in_s * 1000;
    return row(token.key, left > 0 ? badge(`${span(left)} left`, "good") : badge("expired", "plain"), [
      token.profile ? el("strong", {}, token.profile) : identifier(token.key),
      facts(token.token_type, token.scope, token.has_refresh && "refreshable"),
    ]);
  });
  return el("ul", {}, ...rows);
}

/** @type {(job: Job) => boolean} */
const isOver = (job) => job.status === "done" || job.status === "failed";

/** @type {(text: string) => HTMLElement} */
const code = (text) => el("code", {}, text);

/** @type {(text: string) => HTMLElement} */
const identifier = (text) => el("div", { class: "identifier", title: text }, text);

/** @type {(text: string, tone: Tone) => HTMLElement} */
const badge = (text, tone) => el("span", { class: `badge ${tone}` }, text);

/** @type {(...children: Child[]) => HTMLElement} */
const empty = (...children) => el("p", { class: "empty" }, ...children);

/** @type {(...items: Child[]) => HTMLElement} */
const facts = (...items) => el("div", { class: "facts" }, ...items.map((item) => item && el("span", {}, item)));

/** @type {(key: string, aside: Child, lines: Child[]) => HTMLElement} */
const row = (key, aside, lines) => el("li", { "data-key": key }, el("div", { class: "lines" }, ...lines), aside);

/** @type {(request: {method: string, url: string}) => HTMLElement} */
const target = ({ method, url }) => el("div", { class: "target", title: url }, el("b", {}, method), " ", url);

/**
 * Once a request's body has all gone, the call is waiting for something else, so a full bar would mislead.
 * @type {(progress: Progress) => boolean}
 */
const isTransferring = ({ bytes: done, total }) => done > 0 && done !== total;

/**
 * @param {Progress | null} progress
 * @returns {HTMLElement}
 */
function progressBar(progress) {
  const extent = progress?.total && isTransferring(progress) ? { value: progress.bytes, max: progress.total } : {};
  return el("progress", { "aria-label": "Progress", ...extent });
}

/**
 * @param {Progress | null} progress
 * @returns {string | undefined}
 */
function progressText(progress) {
  if (!progress || !isTransferring(progress)) return progress?.message;
  const whole = progress.total ? ` of ${bytes(progress.total)}` : "";
  return `${progress.message}, ${bytes(progress.bytes)}${whole}`;
}

/**
 * @param {Work} work
 * @param {Set<string>} cancelling
 * @returns {HTMLElement}
 */
function cancelButton({ id, method, url }, cancelling) {
  const attributes = { "data-cancel": id, "aria-label": `Cancel ${method} ${url}`, disabled: cancelling.has(id) && "" };
  return el("button", { type: "button", ...attributes }, "Cancel");
}

/**
 * @param {PastCall} call
 * @returns {HTMLElement}
 */
function pastCall(call) {
  const cells = {
    time: el("time", { title: new Date(call.time).toLocaleString() }, moment(call.time)),
    status: outcome(call),
    request: target(call),
    agent: call.agent,
    took: duration(call.duration_ms),
    size: bytes(call.bytes),
  };
  const columns = Object.entries(cells).map(([name, content]) => el("td", { class: name }, content));
  return el("tr", { "data-key": `${call.time} ${call.url}` }, ...columns);
}

/**
 * @param {PastCall} call
 * @returns {HTMLElement}
 */
function outcome({ status, error }) {
  if (error !== null) return badge(error.replaceAll("_", " "), error === "cancelled" ? "plain" : "bad");
  if (status === null) return badge("ok", "good");
  if (status >= 400) return badge(String(status), status >= 500 ? "bad" : "warn");
  return badge(String(status), status >= 300 ? "plain" : "good");
}
