"""The stress suites: `tests/stress/run`."""
