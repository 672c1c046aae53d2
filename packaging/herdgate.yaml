# herdgate's settings. `herdgate check` validates them, and `systemctl reload herdgate` applies them.
# /usr/share/doc/herdgate has the manual, and a longer example in examples/.

# Where clients connect when herdgate is started by hand. Under systemd, herdgate.socket decides:
# `systemctl edit herdgate.socket` changes it.
listen: 127.0.0.1:8080

# The API behind herdgate.
origin: http://127.0.0.1:3000

# Responses are cached according to the API's headers. To give a lifetime to responses that have none:
# routes:
#   - path: /trending
#     ttl: 20s
