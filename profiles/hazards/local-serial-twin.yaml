description: The same names at SERIAL, which pays the trips between regions

lab: {topology: "2,2", dc_delay: 60ms}
load: {warmup: 0, duration: 8s}
contention: {keys: 2}
consistency: {serial: SERIAL}
mix:
  - {op: claim, name: east, dc: dc1, concurrency: 2}
  - {op: claim, name: west, dc: dc2, concurrency: 2, rows_of: east}
