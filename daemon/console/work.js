// Live calls and background jobs.

import { el } from "./dom.js";
import { bytes, plural, span } from "./format.js";
import { actionButton, badge, code, empty, facts, outcome, row, target } from "./parts.js";

/** @import { Listed } from "./steady.js" */
/** @import { Call, Job, Progress, Work } from "./types.js" */

/**
 * @param {Listed<Call>[]} all
 * @param {number} now
 * @param {(id: string) => boolean} canCancel
 * @returns {HTMLElement}
 */
export function calls(all, now, canCancel) {
  if (all.length === 0) return empty("Nothing in flight. An agent's call shows here while it runs.");
  const rows = all.map((call) =>
    row(call.id, cancelButton(call, call.isGone || !canCancel(call.id)), [
      target(call),
      call.isGone
        ? facts(badge("ended", "plain"), call.agent)
        : facts(call.agent, span(now - call.started_at), progressText(call.progress)),
      !call.isGone && progressBar(call.progress),
    ]),
  );
  return el("ul", {}, ...rows);
}

/**
 * Those that are not over come first, and then the newest.
 * @type {(all: Job[]) => Job[]}
 */
export const orderJobs = (all) =>
  all.toSorted((a, b) => Number(isOver(a)) - Number(isOver(b)) || b.created_at - a.created_at);

/**
 * @param {Listed<Job>[]} all
 * @param {number} now
 * @param {(id: string) => boolean} canCancel
 * @returns {HTMLElement}
 */
export function jobs(all, now, canCancel) {
  if (all.length === 0) return empty("No jobs. A call with ", code("background: true"), " starts one.");
  const rows = all.map((job) => {
    const isRunning = job.status === "running";
    const timing =
      job.status === "waiting" && job.due_at !== null
        ? `next try in ${span(job.due_at - now)}`
        : `started ${span(now - job.created_at)} ago`;
    const attempts = job.attempts > 0 && plural(job.attempts, "attempt");
    const doubt = job.error === "outcome_unknown" && "The server may have acted: check before you repeat it";
    return row(job.id, !isOver(job) && cancelButton(job, job.isGone || !canCancel(job.id)), [
      target(job),
      facts(jobBadge(job), job.agent, timing, attempts, isRunning && progressText(job.progress), doubt),
      isRunning && progressBar(job.progress),
    ]);
  });
  return el("ul", {}, ...rows);
}

/** @type {(job: Job) => boolean} */
const isOver = (job) => job.status === "done" || job.status === "failed";

/**
 * @param {Job} job
 * @returns {HTMLElement}
 */
function jobBadge({ status, http_status, error }) {
  if (status === "running") return badge(status, "busy");
  if (status === "waiting") return badge(status, "warn");
  if (error === null && http_status === null) return badge(status, status === "done" ? "good" : "bad");
  return outcome(http_status, error);
}

/** @type {(work: Work, isOff: boolean) => HTMLElement} */
const cancelButton = ({ id, method, url }, isOff) =>
  actionButton("Cancel", { action: "cancel", id, label: `Cancel ${method} ${url}`, isOff });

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
