description: The same change, which only overwrites the row

load: {concurrency: 4, warmup: 0, duration: 3s}
mix:
  - {op: batch, form: lookup, same_email: 100%, reset: overwrite}
thresholds: ["lost_resets < 1"]
