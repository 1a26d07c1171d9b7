description: The same updates by compare-and-set

load: {concurrency: 8, warmup: 0, duration: 5s}
contention: high
mix:
  - {op: cas_update}
