// Which of the conformance suite's server scenarios apply to a server that has only its own tools.
// One that appears in neither table fails the test, so a newer suite's additions cannot go unread.

/** Each must pass. The pattern names the checks within it that cannot be run here, with the reason beside it. */
export const APPLICABLE = {
  "2025-11-25": {
    "server-initialize": null,
    "server-session-lifecycle": null,
    ping: null,
    "tools-list": null,
    "server-sse-multiple-streams": null,
    "dns-rebinding-protection": null,
  },
  "2026-07-28": {
    // These call the suite's diagnostic tools, such as test_missing_capability.
    "server-stateless":
      /rejects-undeclared-capability|missing-capability-http-400|no-independent-requests|no-log-without-loglevel/,
    "tools-list": null,
    "server-sse-multiple-streams": null,
    "dns-rebinding-protection": null,
    // These list prompts and resources.
    caching: /-(prompts|resources)-/,
    "http-header-validation": null,
  },
};

export const NOT_APPLICABLE = [
  [/^(resources|prompts|completion|logging)-|^sep-2164-resource/, "needs a capability other than tools"],
  [
    /^(tools-call|elicitation|input-required-result)-|^json-schema-2020-12$|^server-sse-polling$/,
    "calls a fixture tool by name, such as test_simple_text",
  ],
  [/^http-custom-header-server-validation$/, "needs a tool with x-mcp-header parameters"],
];
