# prometheus --config.file=dashboards/prometheus.yaml
# The targets are those of `run --metrics-listen 127.0.0.1:9405` on a lab from `lab up --exporter`.
global:
  scrape_interval: 2s
  evaluation_interval: 10s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: lwt-stress
    static_configs:
      - targets: ["127.0.0.1:9405"]
  - job_name: cassandra
    # For the lab, copy the file `secret` from its folder to here. Other exporters may need no password.
    basic_auth: {username: lab, password_file: secret}
    static_configs:
      - targets: ["127.42.0.1:9404", "127.42.0.2:9404", "127.42.0.3:9404"]
    # The dashboards filter by `node`, which is the host without its port.
    relabel_configs:
      - {source_labels: [__address__], regex: '(.*):\d+', target_label: node}
