description: The same names by INSERT ... IF NOT EXISTS

load: {concurrency: 8, warmup: 0, duration: 5s}
contention: high
mix:
  - {op: claim}
