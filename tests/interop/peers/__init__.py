"""The outside programs that the checks talk to, one module each."""
