description: Each device sends 50 readings at a time, into its own partition

load: {concurrency: 8, warmup: 5s, duration: 20s}
contention: {keys: 1_000}

# One partition is one mutation: atomic, isolated, without a batch log, and free of the size thresholds.
mix:
  - {op: batch, name: readings, kind: unlogged, size: 50, partitions: 1, payload: 200, ttl: 1h}
