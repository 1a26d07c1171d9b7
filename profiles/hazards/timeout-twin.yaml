description: The same timeouts, resolved by request id before going on

load: {warmup: 0, duration: 15s}
contention: extreme
retry: {attempts: 20, backoff: 0}
on_unknown: resolve
mix:
  - {op: cas_update, concurrency: 6}
  - {op: claim, concurrency: 6}
thresholds: ["double_applies < 1", "wins_taken_for_losses < 1"]
