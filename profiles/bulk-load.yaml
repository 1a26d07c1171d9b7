description: Unlogged batches across partitions, beside the same rows grouped by replica and as singles

load: {warmup: 5s, duration: 20s}
contention: {keys: 1_000_000}

x-rows: &rows {op: batch, size: 20, partitions: each, payload: 100, concurrency: 2}

# Grouping helps only where there are more nodes than replicas.
mix:
  - {<<: *rows, name: unlogged, kind: unlogged}
  - {<<: *rows, name: grouped, kind: unlogged, group_by_replica: true}
  - {<<: *rows, name: singles, kind: singles}
