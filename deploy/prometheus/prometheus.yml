global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [rules.yml]

scrape_configs:
  - job_name: tradewind
    authorization:
      credentials_file: /tmp/api.key
    static_configs:
      - targets: ["learner:8000", "worker-1:8000", "worker-2:8000"]
