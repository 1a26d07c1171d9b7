description: The same fault under logged batches, which the batch log completes

lab: {topology: 3, faults: true, hints: false}
keyspace: lwt_stress_one_replica
replication: 1
load: {concurrency: 8, warmup: 0, duration: 10s}
faults:
  - {at: 3s, fault: kill, node: 2, for: 2s}
mix:
  - {op: batch, form: lookup, kind: logged}
thresholds: ["partial_batches < 1"]
