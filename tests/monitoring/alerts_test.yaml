# For `promtool test rules`. Each alert fires for the troubled replica and not for the healthy one.
rule_files: [../../config/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'herdgate_requests_total{instance="bad",route="/a",result="error"}', values: 0+6x20}
      - {series: 'herdgate_requests_total{instance="bad",route="/a",result="hit"}', values: 0+94x20}
      - {series: 'herdgate_requests_total{instance="good",route="/a",result="error"}', values: 0+4x20}
      - {series: 'herdgate_requests_total{instance="good",route="/a",result="hit"}', values: 0+96x20}
      - {series: 'herdgate_redis_up{instance="bad"}', values: 0+0x20}
      - {series: 'herdgate_redis_up{instance="good"}', values: 1+0x19 0}
      - {series: 'herdgate_wait_timeouts_total{instance="bad"}', values: 0+1x20}
      - {series: 'herdgate_wait_timeouts_total{instance="good"}', values: 0+0x18 30 30}
      - {series: 'herdgate_store_evictions_total{instance="bad"}', values: 0+500x20}
      - {series: 'herdgate_store_entries{instance="bad"}', values: 1000+0x20}
      - {series: 'herdgate_store_evictions_total{instance="good"}', values: 0+50x20}
      - {series: 'herdgate_store_entries{instance="good"}', values: 1000+0x20}
      - {series: 'herdgate_reloads_total{instance="bad",result="failed"}', values: 0+0x18 1 1}
      - {series: 'herdgate_reloads_total{instance="good",result="ok"}', values: 0+1x20}
      - {series: 'herdgate_log_lines_dropped_total{instance="bad"}', values: 0+0x18 9 9}
      - {series: 'herdgate_log_lines_dropped_total{instance="good"}', values: 9+0x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HerdgateErrors",instance="bad"}', value: 1}
          - {labels: '{alertname="HerdgateRedisDown",instance="bad"}', value: 1}
          - {labels: '{alertname="HerdgateWaitTimeouts",instance="bad"}', value: 1}
          - {labels: '{alertname="HerdgateCacheTooSmall",instance="bad"}', value: 1}
          - {labels: '{alertname="HerdgateReloadFailed",instance="bad"}', value: 1}
          - {labels: '{alertname="HerdgateLogLinesDropped",instance="bad"}', value: 1}
