description: Counter writes that time out are sent again, and count twice

# The frozen node runs the first try when it wakes. The verdict is `valid` and the threshold fails.
# Twin: hazards/counter-retry-twin.
load: {concurrency: 8, warmup: 0, duration: 5s}
contention: high
timeout: 500ms
faults:
  - {at: 1s, fault: pause, node: 1, for: 1500ms}
mix:
  - {op: batch, kind: counter, size: 2, on_unknown: retry}
thresholds: ["overcounted < 1"]
