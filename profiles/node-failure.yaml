description: Hot keys while one of three nodes is killed and comes back

lab: {topology: 3, faults: true}
load: {concurrency: 16, threads: 4, warmup: 2s, duration: 30s}
contention: high

# `at` counts from the end of the warm-up. Others: pause, cut, restart.
faults:
  - {at: 5s, fault: kill, node: 2, for: 4s}

mix:
  - {op: cas_update, weight: 5}
  - {op: claim, weight: 2}
  - {op: lease, weight: 1}
  - {op: delete_if, weight: 1}
  - {op: serial_read, weight: 1}
