description: The same delete and insert, with a later timestamp on the insert

load: {concurrency: 4, warmup: 0, duration: 3s}
mix:
  - {op: batch, form: lookup, same_email: 100%, reset: timestamps}
thresholds: ["lost_resets < 1"]
