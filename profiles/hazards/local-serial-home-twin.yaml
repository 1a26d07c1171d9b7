description: LOCAL_SERIAL where each name has a home region

# Without `rows_of`, each entry has rows of its own.
lab: {topology: "2,2", dc_delay: 60ms}
load: {warmup: 0, duration: 8s}
contention: {keys: 2}
consistency: {serial: LOCAL_SERIAL}
mix:
  - {op: claim, name: east, dc: dc1, concurrency: 2}
  - {op: claim, name: west, dc: dc2, concurrency: 2}
