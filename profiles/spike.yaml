description: A steady rate, a spike far past it, and the time that the cluster takes to recover

load:
  warmup: 5s
  concurrency: 64
  stages:
    - {hold: 5s, rate: 50}
    - {ramp: 5s, rate: 100}
    - {hold: 5s}
    - {spike: 2s, rate: 1500}
    - {hold: 25s}

mix:
  - {op: cas_update}
