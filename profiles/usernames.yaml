description: People sign up, and now and then two want the same name at once

# An open loop: sign-ups arrive at random whether or not the cluster keeps up,
# and response time counts from each arrival.
load: {rate: 200, arrivals: poisson, warmup: 5s, duration: 30s}

# For `claim`, `keys` is the number of names open at once. A name that is won gives
# way to a fresh one, so the race lasts for the whole run.
contention: {keys: 1_000, distribution: zipf, exponent: 1.1}

mix:
  - {op: claim, name: sign_up, payload: 300}

# A taken name ends `rejected`. That is an answer, so no threshold counts it.
thresholds: ["p99 < 500ms", "unknown < 1%", "failed < 1%"]
