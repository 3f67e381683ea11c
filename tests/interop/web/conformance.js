// Runs the official conformance suite.

import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const SUITE = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const ADD_KEY = new URL("add-key.js", import.meta.url).href;

/** Every server scenario of one revision against `url`: a map from the scenario's name to its checks. */
export async function runSuite(url, era, key) {
  const folder = await mkdtemp(join(tmpdir(), "conformance-"));
  try {
    const preload = key ? ["--import", ADD_KEY] : [];
    const args = [...preload, SUITE, "server", "--url", url, "--suite", "all", "--spec-version", era, "-o", folder];
    const env = { ...process.env, KEYED_ORIGIN: new URL(url).origin, KEY: key };
    // It exits 1 when any scenario fails, as those that do not apply will.
    const { stderr } = await promisify(execFile)(process.execPath, args, { env, maxBuffer: Infinity }).catch(
      (exit) => exit,
    );
    const scenarios = new Map();
    for (const run of await readdir(folder)) {
      const name = run.match(/^server-(.+)-\d{4}-\d\d-\d\dT/)[1];
      scenarios.set(name, JSON.parse(await readFile(join(folder, run, "checks.json"))));
    }
    if (scenarios.size === 0) throw new Error(`The suite ran no scenario: ${stderr}`);
    return scenarios;
  } finally {
    await rm(folder, { recursive: true });
  }
}
