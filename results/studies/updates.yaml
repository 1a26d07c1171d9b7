description: Compare-and-set updates

contention: none
check: {audit: 500ms}
load: {concurrency: 8, warmup: 2s, duration: 6s}
mix:
  - {op: cas_update}
