description: A transfer as two LWTs. Readers see the total drift

# Each LWT is linearizable, but nothing ties the credit to the debit, and no read sees two partitions at
# one moment. Ends `violated`. Twin: hazards/split-transfer-twin.
load: {concurrency: 4, warmup: 0, duration: 5s}
contention: {keys: 2}
mix:
  - {op: transfer, form: lwts}
