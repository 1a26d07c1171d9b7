description: Conditional batches reserve one to six seats of a show, all or none

load: {concurrency: 16, warmup: 5s, duration: 20s}

# Each key is a show, and a few of them are popular.
contention: {keys: 200, distribution: zipf, exponent: 0.7}

mix:
  - {op: batch, name: reserve, kind: conditional, size: {min: 1, max: 6}}
