# herdgate with capacity for millions of small entries. It takes no leases, which would only slow down the fill.
listen: 127.0.0.1:@port
origin: http://127.0.0.1:@origin_port
threads: 1
cache:
  max_memory: 4GiB
single_flight:
  distributed: false
admin:
  listen: 127.0.0.1:@admin_port
