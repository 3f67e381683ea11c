// Runs one client scenario, for `run --scenario NAME [ERA [HOST]]`.

import { runClientScenario } from "./conformance.js";

const [scenario, era = "2026-07-28", host = era < "2026" ? "sdk-1" : "client-2-stateless"] = process.argv.slice(2);
const { faults, passed, error, traffic, stderr, log } = await runClientScenario(scenario, era, host);

if (faults.length > 0 || error) {
  for (const { description, details: { query, body } = {} } of traffic) {
    console.log(description, query || body ? JSON.stringify({ query, body }).slice(0, 500) : "");
  }
  console.log(`\nThe host's stderr:\n${stderr}\nThe daemon's log:\n${log}`);
  console.log(faults.join("\n") || `Refused, which the scenario allows: ${error}`);
}
console.log(`${scenario}, ${era}, ${host}: ${passed} checks passed, ${faults.length} faults`);
process.exitCode = faults.length > 0 ? 1 : 0;
