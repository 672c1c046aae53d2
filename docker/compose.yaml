# The example API behind three replicas that share a Redis, with HAProxy as their one port.
#   docker compose -f docker/compose.yaml up --build
#   curl -i http://127.0.0.1:8080/trending
# `--profile metrics`, before `up`, adds Prometheus.

x-replica: &replica
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    # Without a token, the admin API serves only health and metrics.
    HERDGATE_ADMIN_TOKEN: ${HERDGATE_ADMIN_TOKEN:-}
  volumes:
    - ./compose/herdgate.yaml:/etc/herdgate/herdgate.yaml:ro
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 512m
  stop_grace_period: 15s
  restart: unless-stopped
  depends_on: [api, redis]

services:
  api:
    image: python:3.13-slim
    command: [python3, /app/api.py, "3000", 0.0.0.0]
    init: true
    user: nobody
    read_only: true
    volumes:
      - ../examples/slow_api/api.py:/app/api.py:ro

  redis:
    image: redis:7.4-alpine
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-lru]

  herdgate-1:
    <<: *replica
    ports: ["127.0.0.1:9180:9180"]
  herdgate-2: *replica
  herdgate-3: *replica

  balancer:
    image: haproxy:3.0-alpine
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./compose/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on: [herdgate-1, herdgate-2, herdgate-3]

  prometheus:
    image: prom/prometheus:v2.53.0
    profiles: [metrics]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../config/alerts.yaml:/etc/prometheus/alerts.yaml:ro
