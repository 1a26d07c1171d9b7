groups:
  - name: cassandra-paxos
    rules:
      - record: job:cassandra_cas_writes:rate5m
        expr: sum by (job) (rate(cassandra_client_requests_total{scope="CASWrite"}[5m]))
      - record: job:cassandra_cas_contended:ratio5m
        expr: |
          sum by (job) (rate(cassandra_client_request_events_total{scope="CASWrite", event="ContentionHistogram"}[5m]))
            / (job:cassandra_cas_writes:rate5m > 1)

      - alert: PaxosContentionGrowing
        expr: |
          job:cassandra_cas_contended:ratio5m > 0.05
            unless job:cassandra_cas_contended:ratio5m <= 2 * (job:cassandra_cas_contended:ratio5m offset 30m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of CAS writes lose a ballot, more than twice the share of half an hour ago.

      # v1 books some timeouts as UnknownResult, and v2 books those of serial reads under CASWrite.
      - alert: CasTimeouts
        expr: |
          sum by (job) (rate(cassandra_client_request_events_total{scope=~"CASWrite|CASRead", event=~"Timeouts|UnknownResult"}[5m]))
            / sum by (job) (rate(cassandra_client_requests_total{scope=~"CASWrite|CASRead"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of Paxos requests time out, and each such write may or may not have applied.

      - alert: PaxosUnfinishedCommits
        expr: |
          sum by (job) (rate(cassandra_client_request_events_total{scope=~"CASWrite|CASRead", event="UnfinishedCommit"}[5m]))
            / (job:cassandra_cas_writes:rate5m > 1) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Coordinators often have to finish another's Paxos round before their own.
