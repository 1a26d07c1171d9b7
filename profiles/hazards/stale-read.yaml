description: A QUORUM read where a SERIAL read was needed misses an acknowledged write

# Paxos has decided the write and the writer has its answer, but the commit has reached only
# the writer's own region, and the reader's region holds a quorum by itself.
# The verdict is `valid`, since a plain read promises no more, and the threshold fails.
# Twin: hazards/stale-read-twin.
lab: {topology: "2,2", dc_delay: 60ms}
keyspace: lwt_stress_uneven
replication: {dc1: 1, dc2: 2}
load: {warmup: 0, duration: 10s}
contention: extreme
consistency: {serial: SERIAL, commit: LOCAL_QUORUM}
mix:
  - {op: cas_update, dc: dc1, concurrency: 1, think: 300ms, consistency: {read: SERIAL}}
  - {op: read, dc: dc2, rate: 100, rows_of: cas_update, consistency: {read: QUORUM}}
thresholds: ["stale_reads < 1"]
