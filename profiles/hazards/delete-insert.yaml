description: An email is changed to itself by delete and insert in one batch. The row is gone

# All statements of a batch share one timestamp, and a delete wins a tie whatever their order.
# The verdict is `valid` and the threshold fails.
# Twins: hazards/delete-insert-twin and hazards/delete-insert-timestamps-twin.
load: {concurrency: 4, warmup: 0, duration: 3s}
mix:
  - {op: batch, form: lookup, same_email: 100%, reset: delete_insert}
thresholds: ["lost_resets < 1"]
