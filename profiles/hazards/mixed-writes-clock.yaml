description: Plain updates and deletes from a clock that is behind vanish under earlier LWTs

# No two writers share a key, so there is no race. An LWT takes its timestamp from the server,
# a plain write from the client, and the higher one wins whichever came last.
# Ends `violated`. Twin: hazards/mixed-writes-twin.
load: {concurrency: 2, warmup: 0, duration: 8s}
contention: none
mix:
  - {op: cas_update}
  - {op: read_check_write, name: plain_update, form: update, rows_of: cas_update, clock_behind: 5s}
  - {op: delete_if}
  - {op: read_check_write, name: plain_delete, form: delete, rows_of: delete_if, clock_behind: 5s}
