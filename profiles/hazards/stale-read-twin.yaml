description: The same row read at SERIAL, where a stale answer would be a violation

lab: {topology: "2,2", dc_delay: 60ms}
keyspace: lwt_stress_uneven
replication: {dc1: 1, dc2: 2}
load: {warmup: 0, duration: 10s}
contention: extreme
consistency: {serial: SERIAL, commit: LOCAL_QUORUM}
mix:
  - {op: cas_update, dc: dc1, concurrency: 1, think: 300ms, consistency: {read: SERIAL}}
  - {op: serial_read, dc: dc2, concurrency: 1}
