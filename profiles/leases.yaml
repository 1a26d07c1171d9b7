description: Workers compete for leases, renew them and let them go

load: {concurrency: 16, warmup: 5s, duration: 30s}
contention: {keys: 50}

mix:
  # One operation acquires, renews twice and releases, with `think` before each later step.
  # It ends `rejected` if somebody else holds the lease.
  # The row's version never expires and never goes back, so it is the fencing token.
  - {op: lease, ttl: 5s, renewals: 2, think: 20ms}
