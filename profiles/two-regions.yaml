description: Writers in two regions 60 ms apart, on shared keys at SERIAL and on home keys at LOCAL_SERIAL

# Without a running lab, `run` starts this one.
lab: {topology: "2,2", dc_delay: 60ms}
load: {warmup: 5s, duration: 20s}
contention: medium

mix:
  # Both regions write the same rows, so Paxos must span them.
  - {op: cas_update, name: shared_east, dc: dc1, concurrency: 4}
  - {op: cas_update, name: shared_west, dc: dc2, concurrency: 4, rows_of: shared_east}

  # Each region owns its rows, so its own replicas can decide.
  - {op: cas_update, name: home_east, dc: dc1, rate: 20, consistency: {serial: LOCAL_SERIAL}}
  - {op: cas_update, name: home_west, dc: dc2, rate: 20, consistency: {serial: LOCAL_SERIAL}}
