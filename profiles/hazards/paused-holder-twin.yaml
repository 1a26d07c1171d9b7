description: The same pause, where the resource refuses the old fencing token

load: {warmup: 0, duration: 10s}
contention: extreme
ttl: 2s
mix:
  - {op: lease, name: sleeper, concurrency: 1, think: 3s, renewals: 0, resource: fenced}
  - {op: lease, name: rival, rate: 5, renewals: 0, resource: fenced, rows_of: sleeper}
thresholds: ["zombie_writes < 1"]
