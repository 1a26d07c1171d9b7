description: Counter batches, audited against the acknowledged and the attempted sums

load: {concurrency: 16, warmup: 5s, duration: 20s}
contention: medium

# A counter write that times out is never sent again, unless `on_unknown: retry` says so.
mix:
  - {op: batch, name: page_views, kind: counter, size: 6, partitions: 3}
