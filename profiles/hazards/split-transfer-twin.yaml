description: The same transfers, each in one Accord transaction (Cassandra 6.0, a pre-release)

transactional_mode: full
load: {concurrency: 4, warmup: 0, duration: 5s}
contention: {keys: 2}
mix:
  - {op: transfer}
