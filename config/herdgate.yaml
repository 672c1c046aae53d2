# An example to copy and change. Only `origin` is required; docs/configuration.md lists every setting.
#   herdgate check config/herdgate.yaml --print    shows the settings in effect
#   herdgate --config config/herdgate.yaml         runs with them

# Where clients connect. ":8080" is every interface.
listen: 127.0.0.1:8080
# With TLS:
# listen: {address: ":8443", tls: {cert: /etc/herdgate/cert.pem, key: /etc/herdgate/key.pem}}

# The API behind herdgate: http://host:port, https://host or unix:/path.
origin: ${API_URL:-http://127.0.0.1:3000}

# Load balancers whose X-Forwarded-* headers are trusted, such as [10.0.0.0/8].
trusted_proxies: []

# After SIGTERM, /readyz fails for drain_delay while herdgate still accepts: set it to the time that your
# load balancer needs to detect that. Requests then have drain_timeout to finish.
drain_delay: 0s
drain_timeout: 8s

cache:
  max_memory: 256MiB
  max_object: 8MiB

single_flight:
  # The maximum time that a request waits for the response headers of another request's fetch.
  wait_timeout: 10s
  # On timeout, `fetch` sends the request to the origin, and `promote` starts one more fetch for all waiters.
  on_timeout: fetch

# Replicas with the same Redis and namespace share responses, and make one fetch between them.
# redis:
#   url: redis://127.0.0.1:6379
#   namespace: orders
#   password_file: /run/secrets/redis
#   # rediss:// uses TLS. Instead of url, one of:
#   # sentinel: {master: main, nodes: [10.0.0.1:26379, 10.0.0.2:26379, 10.0.0.3:26379]}
#   # cluster: {nodes: [10.0.0.1:6379, 10.0.0.2:6379]}

admin:
  listen: 127.0.0.1:9180
  # Purging needs this token. Without one, it works only on a loopback or Unix listener.
  # token_file: /run/secrets/herdgate-admin

log:
  level: info
  # text or json.
  format: text
  # true: a line on standard output for each request.
  access: false

# The first match wins. A request that matches no route is cached according to the origin's headers.
routes:
  # Regardless of the number of clients, the origin sees one request every 20 seconds.
  - path: /trending
    ttl: 20s
    # While the origin fails, the last response is served for up to an hour.
    stale_if_error: 1h

  # {id} is one segment. 404 and 410 responses are stored for not_found_ttl.
  - path: /products/{id}
    ttl: 5m
    not_found_ttl: 10s
    # Links that differ only in their tracking parameters share one response.
    key:
      ignore_query: [utm_*, gclid]

  # A search that is sent as a POST, and changes nothing. Its body is part of the key.
  - path: /search
    methods: [POST]
    ttl: 30s

  # A final /* matches zero or more path segments. Each signed-in user has their own copy.
  - path: /accounts/{id}/*
    name: accounts
    ttl: 1m
    share: per_user
    # A write anywhere under an account purges every response about that account.
    tags: ["account:{id}"]
    evicts: ["account:{id}"]

  # These responses are slow to compute, so both timeouts are longer.
  - path: /reports/*
    ttl: 10m
    origin:
      response_timeout: 2m
    single_flight:
      wait_timeout: 1m

  # Proxied without caching.
  - path: /checkout/*
    cache: false
