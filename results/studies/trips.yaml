description: One writer each, so that latency is round trips

contention: none
check: {audit: 200ms}
load: {warmup: 2s, duration: 5s}
mix:
  - {op: claim, concurrency: 1}
  - {op: serial_read, concurrency: 1}
  - {op: write, concurrency: 1}
