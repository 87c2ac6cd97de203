# Scrapes one server on this machine. With several processes, list each, since each has counters of its own.
global:
  scrape_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  # The alert AaaDown looks for this name.
  - job_name: aaa-eval
    static_configs:
      - targets: ["127.0.0.1:4318"]
    # Once the server has any token, put the value of AAA_METRICS_TOKEN in a file and name it here.
    # authorization: { credentials_file: /etc/prometheus/aaa-metrics-token }
