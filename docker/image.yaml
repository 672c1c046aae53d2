# The image's /etc/herdgate/herdgate.yaml. Variables and flags add to it; a mounted file replaces it.
listen: ":8080"
admin:
  listen: ":9180"
