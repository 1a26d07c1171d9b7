description: One row in each of several partitions

contention: none
check: {audit: 300ms}
load: {concurrency: 8, warmup: 1s, duration: 3s}
mix:
  - {op: batch, partitions: each, size: 50, readers: 0}
