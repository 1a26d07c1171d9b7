description: Compare-and-set updates

contention: none
check: {audit: 500ms}
load: {concurrency: 8, warmup: 1s, duration: 3s}
mix:
  - {op: cas_update}
