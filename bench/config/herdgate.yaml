# herdgate with its defaults, except for the same threads and cache size as its peers. setups.py fills in the rest.
listen:
  address: 127.0.0.1:@port
  @herdgate_tls
origin: @herdgate_origin
threads: @threads
cache:
  max_memory: @{cache_mib}MiB
  max_object: @{max_object_bytes}B
admin:
  listen: 127.0.0.1:@admin_port
log:
  access: @herdgate_access_log
@herdgate_defaults
@herdgate_routes
