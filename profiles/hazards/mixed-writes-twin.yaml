description: The same rows, where every update and delete is conditional

load: {concurrency: 8, warmup: 0, duration: 8s}
contention: {keys: 5}
mix:
  - {op: cas_update, weight: 3}
  - {op: cas_update, name: other_update, rows_of: cas_update}
  - {op: delete_if, weight: 3}
  - {op: delete_if, name: other_delete, rows_of: delete_if}
