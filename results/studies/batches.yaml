description: One row in each of several partitions

contention: none
check: {audit: 300ms}
load: {concurrency: 8, warmup: 3s, duration: 6s}
mix:
  - {op: batch, partitions: each, size: 50, readers: 0}
