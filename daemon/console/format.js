// Numbers and times as people read them.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const TIME_OF_DAY = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/**
 * @param {number} count
 * @returns {string}
 */
export function bytes(count) {
  if (count < 1024) return `${count} B`;
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(count) / 10), units.length);
  const size = count / 1024 ** power;
  return `${size.toFixed(size < 100 ? 1 : 0)} ${units[power - 1]}`;
}

/**
 * A length of time in its largest whole unit, for figures that tick while one watches.
 * @param {number} ms
 * @returns {string}
 */
export function span(ms) {
  if (ms < MINUTE) return `${Math.floor(Math.max(ms, 0) / SECOND)} s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min`;
  if (ms < 2 * DAY) return `${Math.floor(ms / HOUR)} h`;
  return `${Math.floor(ms / DAY)} days`;
}

/**
 * How long a finished call took.
 * @param {number} ms
 * @returns {string}
 */
export function duration(ms) {
  if (ms < SECOND) return `${ms} ms`;
  return ms < MINUTE ? `${(ms / SECOND).toFixed(1)} s` : span(ms);
}

/**
 * The time of day for a moment today, else its date.
 * @param {number} time
 * @returns {string}
 */
export function moment(time) {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return (today ? TIME_OF_DAY : DATE).format(time);
}

/**
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
export function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
