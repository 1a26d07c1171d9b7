description: Users by id and by email, kept in step by logged batches, beside the same rows as singles

load: {warmup: 5s, duration: 20s}

# A batch creates a user, or moves one from the old email to a new one.
# At equal rates, the difference in response time is what the batch log costs.
mix:
  - {op: batch, name: logged, kind: logged, form: lookup, rate: 100}
  - {op: batch, name: singles, kind: singles, form: lookup, rate: 100}
