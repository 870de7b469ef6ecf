# For the compose file. Elsewhere, keep the two jobs' names: the rules and dashboards go by them.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: wheeltapper-worker
    static_configs:
      - targets: [worker-1:9464, worker-2:9464]
        labels: { fleet: demo }

  - job_name: wheeltapper-console
    authorization:
      credentials_file: /run/secrets/prometheus-token
    static_configs:
      - targets: [console:8480]
        labels: { fleet: demo }
