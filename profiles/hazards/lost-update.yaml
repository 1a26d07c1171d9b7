description: Read, check and write at QUORUM. Updates are lost

# Two writers read the same version, both find it fine, and both write. QUORUM does not help:
# nothing ties the write to the read. Ends `violated`. Twin: hazards/lost-update-twin.
load: {concurrency: 8, warmup: 0, duration: 5s}
contention: high
mix:
  - {op: read_check_write, form: update}
