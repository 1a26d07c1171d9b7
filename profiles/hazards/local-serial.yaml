description: LOCAL_SERIAL from two regions on the same names. Both win

# Each region runs Paxos among its own replicas, and hears of the other's write too late.
# Ends `violated`. Twins: hazards/local-serial-twin and hazards/local-serial-home-twin.
lab: {topology: "2,2", dc_delay: 60ms}
load: {warmup: 0, duration: 8s}
contention: {keys: 2}
consistency: {serial: LOCAL_SERIAL}
mix:
  - {op: claim, name: east, dc: dc1, concurrency: 2}
  - {op: claim, name: west, dc: dc2, concurrency: 2, rows_of: east}
