description: Money moves between accounts in Accord transactions (Cassandra 6.0, a pre-release)

# A key is a group of four accounts. Readers and the audit check that no group's total changes.
transactional_mode: full
load: {concurrency: 8, duration: 20s}
contention: {keys: 10}
mix:
  - {op: transfer}
