description: A timeout is taken for a failure, although some of those writes applied

# The verdict is `valid` and a threshold fails. Twin: hazards/timeout-twin.
load: {warmup: 0, duration: 15s}
contention: extreme
retry: {attempts: 20, backoff: 0}
on_unknown: fail
mix:
  - {op: cas_update, concurrency: 6}
  - {op: claim, concurrency: 6}
thresholds: ["double_applies < 1", "wins_taken_for_losses < 1"]
