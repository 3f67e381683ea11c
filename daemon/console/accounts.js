// Profiles, sessions and tokens.

import { el } from "./dom.js";
import { span } from "./format.js";
import { badge, code, empty, facts, row } from "./parts.js";

/** @import { Tone } from "./parts.js" */
/** @import { DevicePrompt, Profile, Session, Token } from "./types.js" */

const MOST_HOSTS = 5;

/** @type {Record<Profile["login"], [string, Tone]>} */
const LOGIN_BADGES = {
  not_needed: ["ready", "plain"],
  logged_in: ["logged in", "good"],
  logged_out: ["logged out", "warn"],
  pending: ["awaiting login", "busy"],
};

/**
 * @param {Profile[]} all
 * @param {boolean} isConfigBroken
 * @returns {HTMLElement}
 */
export function profiles(all, isConfigBroken) {
  if (all.length > 0) return el("ul", {}, ...all.map(profile));
  if (isConfigBroken) return empty("Unknown until the error in config.toml is mended.");
  return empty("None. ", code("http-mcp add NAME URL"), " makes one, with credentials that agents use but never see.");
}

/**
 * @param {Session[]} all
 * @returns {HTMLElement}
 */
export function sessions(all) {
  if (all.length === 0) return empty("None. An agent opens a cookie jar with ", code("session_create"), ".");
  const rows = all.map((session) =>
    row(session.id, null, [
      session.name && el("strong", {}, session.name),
      identifier(session.id),
      facts(cookieHosts(session.hosts)),
      facts(session.scope, `used ${span(session.idle_ms)} ago`, `${span(session.age_ms)} old`),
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

/**
 * @param {Profile} profile
 * @returns {HTMLElement}
 */
function profile({ name, description, base_url, api, methods, login, problem, device_prompt }) {
  const state = problem ? badge("not usable", "bad") : badge(...LOGIN_BADGES[login]);
  return row(name, null, [
    el("div", { class: "headline" }, el("strong", {}, name), state),
    description && el("p", {}, description),
    facts(base_url, api, methods?.join(", ")),
    problem && el("p", { class: "bad" }, problem),
    device_prompt && devicePrompt(device_prompt),
    login === "pending" && !device_prompt && facts("Finish the login in the browser tab that it opened."),
    login === "logged_out" && !problem && facts(code(`http-mcp login ${name}`)),
  ]);
}

/** @type {(prompt: DevicePrompt) => HTMLElement} */
const devicePrompt = ({ verification_uri, verification_uri_complete, user_code }) =>
  el("p", {}, "Enter ", code(user_code), " at ", link(verification_uri_complete ?? verification_uri));

/**
 * The provider wrote this address, so only a web address becomes a link, and it shows where it leads.
 * @type {(url: string) => HTMLElement | string}
 */
const link = (url) =>
  /^https?:\/\//.test(url) ? el("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url;

/** @type {(text: string) => HTMLElement} */
const identifier = (text) => el("div", { class: "identifier", title: text }, text);

/**
 * @param {string[]} hosts
 * @returns {string}
 */
function cookieHosts(hosts) {
  if (hosts.length === 0) return "no cookies";
  const rest = hosts.length > MOST_HOSTS ? ` and ${hosts.length - MOST_HOSTS} more` : "";
  return `cookies for ${hosts.slice(0, MOST_HOSTS).join(", ")}${rest}`;
}
