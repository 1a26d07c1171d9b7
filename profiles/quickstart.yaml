description: A first look, with sign-ups, balance updates and serial reads under some contention

# A closed loop: 16 operations are in flight at all times. Add `rate` for an open one.
load: {concurrency: 16, warmup: 5s, duration: 20s}

# none, low (10,000 keys), medium (100), high (10) or extreme (1)
contention: medium

mix:
  - {op: claim, weight: 30}        # INSERT ... IF NOT EXISTS
  - {op: cas_update, weight: 50}   # read, then UPDATE ... IF version = ?
  - {op: serial_read, weight: 20}  # reads the rows of cas_update through Paxos
