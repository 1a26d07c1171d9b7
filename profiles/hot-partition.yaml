description: Sixteen writers on one key, where rejections and timeouts need no fault

# Compare with --concurrency 1: one writer alone gets more done.
load: {concurrency: 16, warmup: 5s, duration: 20s}
contention: extreme

# With `replica`, three coordinators race for the key's ballots.
# Try --set routing=primary, which sends all attempts to one of them.
routing: replica

retry: {attempts: 20, backoff: 0}

mix:
  - {op: cas_update}
