description: Plain updates and deletes race with LWTs on the same rows

# A plain write takes no part in Paxos, so it lands between an LWT's read and its commit.
# Ends `violated`. Twin: hazards/mixed-writes-twin.
load: {concurrency: 8, warmup: 0, duration: 8s}
contention: {keys: 5}
mix:
  - {op: cas_update, weight: 3}
  - {op: read_check_write, name: plain_update, form: update, rows_of: cas_update}
  - {op: delete_if, weight: 3}
  - {op: read_check_write, name: plain_delete, form: delete, rows_of: delete_if}
