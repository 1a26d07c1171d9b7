description: See that a name is free, then take it. It gets two owners

# Ends `violated`. Twin: hazards/two-owners-twin.
load: {concurrency: 8, warmup: 0, duration: 5s}
contention: high
mix:
  - {op: read_check_write, form: claim}
