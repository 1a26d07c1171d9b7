description: Lookup tables written as singles fall out of step when a node dies

# One replica a row and no hints make quick what a longer outage does to any cluster.
# The verdict is `valid`, since singles promise nothing of each other, and the threshold fails.
# Twin: hazards/lookup-singles-twin.
lab: {topology: 3, faults: true, hints: false}
keyspace: lwt_stress_one_replica
replication: 1
load: {concurrency: 8, warmup: 0, duration: 10s}
faults:
  - {at: 3s, fault: kill, node: 2, for: 2s}
mix:
  - {op: batch, form: lookup, kind: singles}
thresholds: ["partial_batches < 1"]
