description: The same pause, where a counter write that times out stays unknown

load: {concurrency: 8, warmup: 0, duration: 5s}
contention: high
timeout: 500ms
faults:
  - {at: 1s, fault: pause, node: 1, for: 1500ms}
mix:
  - {op: batch, kind: counter, size: 2, on_unknown: resolve}
thresholds: ["overcounted < 1"]
