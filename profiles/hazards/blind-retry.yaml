description: A timeout is retried blindly. Updates apply twice, and winners think they lost

# On a hot key, timeouts need no fault, and some of those writes have applied. The database
# keeps its promise, so the verdict is `valid` and the thresholds fail. Twin: hazards/timeout-twin.
load: {warmup: 0, duration: 15s}
contention: extreme
retry: {attempts: 20, backoff: 0}
on_unknown: retry
mix:
  - {op: cas_update, concurrency: 6}
  - {op: claim, concurrency: 6}
thresholds: ["double_applies < 1", "wins_taken_for_losses < 1"]
