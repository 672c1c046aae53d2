global:
  scrape_interval: 5s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: herdgate
    static_configs:
      - targets: ["herdgate-1:9180", "herdgate-2:9180", "herdgate-3:9180"]
