description: Balances updated by compare-and-set, where a few accounts are much busier than the rest

consistency: {serial: SERIAL, commit: QUORUM}
load: {rate: 150, warmup: 5s, duration: 30s}

# 1% of the accounts get half of the traffic.
contention: {keys: 10_000, distribution: hotspot, hot_keys: 1%, hot_traffic: 50%}

# After a rejection: wait a random time up to 5 ms, then up to 10, 20 and so on.
retry: {attempts: 10, backoff: 5ms}

# After a timeout, find out whether the update applied before trying again.
on_unknown: resolve

mix:
  - {op: cas_update, name: update, weight: 80, think: 2ms}
  - {op: serial_read, name: balance, weight: 20}

thresholds: ["p99 < 500ms", "gave_up < 1%", "unknown < 1%"]
