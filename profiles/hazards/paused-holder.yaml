description: A lease holder pauses past its TTL and writes on

# The sleeper holds the lease for 2 s but sleeps for 3 s, as in a long garbage collection.
# The rival takes over and writes, and then the sleeper writes over that.
# The verdict is `valid` and the threshold fails. Twin: hazards/paused-holder-twin.
load: {warmup: 0, duration: 10s}
contention: extreme
ttl: 2s
mix:
  - {op: lease, name: sleeper, concurrency: 1, think: 3s, renewals: 0, resource: unfenced}
  - {op: lease, name: rival, rate: 5, renewals: 0, resource: unfenced, rows_of: sleeper}
thresholds: ["zombie_writes < 1"]
