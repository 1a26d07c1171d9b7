# promtool test rules dashboards/alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: steady contention and rare trouble are quiet
    interval: 1m
    input_series:
      - {series: 'cassandra_client_requests_total{job="c", scope="CASWrite"}', values: 0+6000x60}
      - {series: 'cassandra_client_request_events_total{job="c", scope="CASWrite", event="ContentionHistogram"}', values: 0+600x60}
      - {series: 'cassandra_client_request_events_total{job="c", scope="CASWrite", event="Timeouts"}', values: 0+30x60}
      - {series: 'cassandra_client_request_events_total{job="c", scope="CASWrite", event="UnfinishedCommit"}', values: 0+60x60}
    alert_rule_test:
      - eval_time: 55m
        alertname: PaxosContentionGrowing
        exp_alerts: []
      - eval_time: 55m
        alertname: CasTimeouts
        exp_alerts: []
      - eval_time: 55m
        alertname: PaxosUnfinishedCommits
        exp_alerts: []
  - name: contention that grows
    interval: 1m
    input_series:
      - {series: 'cassandra_client_requests_total{job="c", scope="CASWrite"}', values: 0+6000x60}
      - {series: 'cassandra_client_request_events_total{job="c", scope="CASWrite", event="ContentionHistogram"}', values: 0+60x40 3000+600x19}
    alert_rule_test:
      - eval_time: 55m
        alertname: PaxosContentionGrowing
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations:
              summary: Over 5% of CAS writes lose a ballot, more than twice the share of half an hour ago.
  - name: timeouts and unknown results count together
    interval: 1m
    input_series:
      - {series: 'cassandra_client_requests_total{job="c", scope="CASWrite"}', values: 0+6000x60}
      - {series: 'cassandra_client_request_events_total{job="c", scope="CASWrite", event="Timeouts"}', values: 0+40x60}
      - {series: 'cassandra_client_request_events_total{job="c", scope="CASWrite", event="UnknownResult"}', values: 0+40x60}
    alert_rule_test:
      - eval_time: 55m
        alertname: CasTimeouts
        exp_alerts:
          - exp_labels: {job: c, severity: critical}
            exp_annotations:
              summary: Over 1% of Paxos requests time out, and each such write may or may not have applied.
  - name: unfinished commits
    interval: 1m
    input_series:
      - {series: 'cassandra_client_requests_total{job="c", scope="CASWrite"}', values: 0+6000x60}
      - {series: 'cassandra_client_request_events_total{job="c", scope="CASWrite", event="UnfinishedCommit"}', values: 0+600x60}
    alert_rule_test:
      - eval_time: 55m
        alertname: PaxosUnfinishedCommits
        exp_alerts:
          - exp_labels: {job: c, severity: warning}
            exp_annotations:
              summary: Coordinators often have to finish another's Paxos round before their own.
