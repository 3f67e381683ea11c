-- Makes wrk end with: requests, bytes, failures, microseconds.
function done(summary)
  local e = summary.errors
  local failures = e.connect + e.read + e.write + e.status + e.timeout
  print(string.format("%d %d %d %d", summary.requests, summary.bytes, failures, summary.duration))
end
