# The settings of each replica in compose.yaml.
listen: ":8080"
admin:
  listen: ":9180"

origin: http://api:3000

redis:
  url: redis://redis:6379
  namespace: example

# Long enough for the balancer to see /readyz fail.
drain_delay: 3s
