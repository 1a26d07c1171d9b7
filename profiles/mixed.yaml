description: Every kind of conditional write beside plain reads and writes, with one hot key on the side

load: {concurrency: 24, warmup: 5s, duration: 30s}
contention: medium

mix:
  - {op: claim, weight: 10}
  - {op: cas_update, weight: 20}
  - {op: update_if_exists, weight: 10}
  - {op: delete_if, name: delete_if_exists, form: exists, weight: 5}
  - {op: delete_if, name: delete_if_column, form: column, weight: 5}
  - {op: lease, weight: 5}
  - {op: serial_read, weight: 10}

  # The baseline: what the same cluster does without Paxos. `read` reads the rows of `write`.
  - {op: write, weight: 15}
  - {op: read, weight: 20}

  # With its own rate, an entry has its own workers, and the others do not slow its arrivals.
  - {op: cas_update, name: hot, contention: extreme, rate: 5}
