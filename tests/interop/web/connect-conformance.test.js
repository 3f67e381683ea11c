import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { requiredOfClients, runClientScenario } from "./conformance.js";

const RUNS = [
  ["2025-11-25", "sdk-1", /./],
  ["2026-07-28", "client-2-stateless", /./],
  ["2026-07-28", "sdk-1", /^auth\/|^tools_call$/],
];

for (const [era, host, wanted] of RUNS) {
  const scenarios = (await requiredOfClients(era)).filter((name) => wanted.test(name));
  describe(`${era}: the required client scenarios, with ${host} in front of connect`, () => {
    for (const scenario of scenarios) {
      test(scenario, { timeout: 90_000 }, async (t) => {
        const { faults, error } = await runClientScenario(scenario, era, host);
        const again = `To see the traffic: tests/interop/web/run --scenario ${scenario} ${era} ${host}`;
        assert.ok(faults.length === 0, [...faults, again].join("\n"));
        if (error) t.diagnostic(`refused: ${error}`);
      });
    }
  });
}
