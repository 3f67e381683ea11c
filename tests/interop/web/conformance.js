// Runs the official conformance suite.

import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const PACKAGE = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance");
const SUITE = join(PACKAGE, "dist/index.js");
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

/** The client scenarios that a revision requires, by the suite's own list. */
export async function requiredOfClients(era) {
  const requirements = await readFile(join(PACKAGE, `requirements/${era}.yaml`), "utf8");
  const [list] = requirements.match(/(?<=^client:\n)(?: .*\n)+/m);
  return list.match(/(?<=^ +- )\S+/gm);
}

/**
 * One client scenario, with `host` in front of `connect`. It passed if there are no `faults`; as in the suite's own
 * verdict, a warning is one. `error` is what the host was told, which some scenarios expect.
 */
export async function runClientScenario(scenario, era, host) {
  const folder = await mkdtemp(join(tmpdir(), "conformance-"));
  try {
    const command = `"${process.execPath}" scenario-host.js ${host}`;
    const args = [SUITE, "client", "--command", command, "--scenario", scenario, "--spec-version", era];
    args.push("--timeout", "60000", "-o", folder);
    const options = { cwd: import.meta.dirname, maxBuffer: Infinity };
    const suite = await promisify(execFile)(process.execPath, args, options).catch((exit) => exit);
    const files = await readdir(folder, { recursive: true });
    const found = files.find((file) => file.endsWith("checks.json"));
    if (!found) throw new Error(`The suite did not run ${scenario}: ${suite.stdout}${suite.stderr}`);
    const read = (name) => readFile(join(folder, dirname(found), name), "utf8");
    const [checks, stderr] = [JSON.parse(await read("checks.json")), await read("stderr.txt")];
    const { error, hung, log } = JSON.parse((await read("stdout.txt")) || '{"error": "it crashed", "hung": true}');

    const withStatus = (...statuses) => checks.filter(({ status }) => statuses.includes(status));
    const faults = withStatus("FAILURE", "WARNING").map(
      ({ status, id, description, errorMessage, details }) =>
        `${status} ${id}: ${errorMessage ?? description}${details ? ` ${JSON.stringify(details)}` : ""}`,
    );
    const passed = withStatus("SUCCESS").length;
    if (hung || (suite.code && error)) faults.push(`The host: ${error}`);
    if (faults.length === 0 && (suite.code || passed === 0)) faults.push(`The suite: ${suite.stderr}`);
    return { faults, passed, error, traffic: withStatus("INFO"), stderr, log };
  } finally {
    await rm(folder, { recursive: true });
  }
}
