# Prometheus alert rules for herdgate. List this file under rule_files.
groups:
  - name: herdgate
    rules:
      - alert: HerdgateErrors
        expr: >
          sum without (result) (rate(herdgate_requests_total{result="error"}[5m]))
          / sum without (result) (rate(herdgate_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests to {{ $labels.route }} end in an error.

      - alert: HerdgateRedisDown
        expr: herdgate_redis_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: This replica is disconnected from Redis, so it makes its own fetches and misses the fleet's purges.

      - alert: HerdgateWaitTimeouts
        expr: rate(herdgate_wait_timeouts_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The origin is slower than wait_timeout, so waiters cause more fetches.

      - alert: HerdgateCacheTooSmall
        expr: increase(herdgate_store_evictions_total[5m]) > herdgate_store_entries
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The whole cache is evicted within five minutes. Raise cache.max_memory.

      - alert: HerdgateReloadFailed
        expr: increase(herdgate_reloads_total{result="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A reload was rejected, and the log has the cause. A restart with the same file would fail.

      - alert: HerdgateLogLinesDropped
        expr: increase(herdgate_log_lines_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Log lines are lost because their reader is too slow.
