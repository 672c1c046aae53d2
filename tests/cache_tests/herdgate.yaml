# The configuration under test. run.mjs passes the addresses as flags, and other settings are the defaults.
defaults:
  # RFC 9111 makes it optional, and the suite has optimal tests for it.
  heuristic_freshness: true
  key:
    # The suite's client numbers and labels each request.
    ignore_headers: [Req-Num, Test-ID, Test-Name]
