import assert from "node:assert/strict";
import { after, test } from "node:test";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { z } from "zod";
import { runSuite } from "./conformance.js";
import { APPLICABLE, NOT_APPLICABLE } from "./scenarios.js";
import { ERAS, mcpProfile, startDaemon } from "./support.js";
import { sessionServer, statelessServer, textResult } from "./upstreams.js";

const SUITE_PATIENCE = { timeout: 300_000 };

// Some of the tools that the suite calls by name, so that results, errors and streams all cross the relay.
const FIXTURES = {
  test_simple_text: () => textResult("Some text"),
  test_error_handling: () => ({ ...textResult("Failed on purpose"), isError: true }),
  async test_tool_with_progress({ progress }) {
    for (const percent of [0, 50, 100]) await progress(percent, 100);
    return textResult("Done");
  },
};

/** The reference server, and a fixture that makes a request of the client in the middle of a call. */
function everything() {
  const { server, cleanup } = createEverything();
  after(() => cleanup());
  const tool = { description: "Asks the client's model", inputSchema: { prompt: z.string() } };
  server.registerTool("test_sampling", tool, async ({ prompt }, { requestId }) => {
    const messages = [{ role: "user", content: { type: "text", text: prompt } }];
    const reply = await server.server.createMessage({ messages, maxTokens: 100 }, { relatedRequestId: requestId });
    return textResult(reply.content.text);
  });
  return server;
}

const references = {
  "2025-11-25": await sessionServer(FIXTURES, everything),
  "2026-07-28": await statelessServer(FIXTURES),
};
const daemon = await startDaemon(
  ["mcp", ...ERAS.map((era) => `relay:${era}`)],
  ERAS.map((era) => mcpProfile(era, references[era])).join(""),
);
after(() => Promise.all([daemon.remove(), ...Object.values(references).map((server) => server.close())]));

const withStatus = (checks, status) => checks.filter((check) => check.status === status);
const passes = (checks) => withStatus(checks, "SUCCESS").length > 0 && withStatus(checks, "FAILURE").length === 0;

/** Each scenario's verdicts. INFO entries are a log of the traffic, not verdicts. */
function verdicts(scenarios) {
  const of = (checks) => checks.filter(({ status }) => status !== "INFO").map(({ id, status }) => `${id} ${status}`);
  return Object.fromEntries([...scenarios].map(([name, checks]) => [name, of(checks)]));
}

for (const era of ERAS) {
  test(`${era}: /mcp passes each scenario that applies to a tools-only server`, SUITE_PATIENCE, async (t) => {
    const scenarios = await runSuite(`${daemon.origin}/mcp`, era, daemon.key);
    for (const [name, exempt] of Object.entries(APPLICABLE[era])) {
      await t.test(name, (scenario) => {
        const checks = scenarios.get(name).filter(({ id }) => !exempt?.test(id));
        const explain = ({ id, errorMessage }) => `${id}: ${errorMessage}`;
        assert.deepEqual(withStatus(checks, "FAILURE").map(explain), []);
        assert.ok(passes(checks), `no check ran: ${JSON.stringify(checks)}`);
        scenario.diagnostic(`${withStatus(checks, "SUCCESS").length} checks passed`);
        for (const warning of withStatus(checks, "WARNING")) scenario.diagnostic(`warning, ${explain(warning)}`);
      });
    }
    const others = [...scenarios.keys()].filter((name) => !(name in APPLICABLE[era]));
    const byReason = Map.groupBy(others, (name) => NOT_APPLICABLE.find(([pattern]) => pattern.test(name))?.[1]);
    assert.equal(byReason.get(undefined), undefined, "scenarios.js must say whether these apply");
    for (const [reason, names] of byReason) t.diagnostic(`not applicable (${reason}): ${names.join(", ")}`);
  });

  test(`${era}: a reference server scores the same through the relay as directly`, SUITE_PATIENCE, async (t) => {
    const direct = await runSuite(`${references[era].origin}/mcp`, era);
    const relayed = await runSuite(`${daemon.origin}/relay/${era}`, era, daemon.key);
    assert.deepEqual(verdicts(relayed), verdicts(direct));
    for (const name of ["tools-list", "tools-call-with-progress", "http-header-validation", "tools-call-sampling"]) {
      if (relayed.has(name)) assert.ok(passes(relayed.get(name)), `the comparison is hollow unless ${name} passes`);
    }
    const all = [...relayed.values()].flat();
    t.diagnostic(
      `both ways: ${withStatus(all, "SUCCESS").length} checks passed, ${withStatus(all, "FAILURE").length} failed`,
    );
  });
}
