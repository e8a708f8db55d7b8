# /etc/seqd/seqd.yaml: one node on the embedded store. Every flag of "seqd help serve" is a key.
data-dir: /var/lib/seqd
drain-timeout: 20s

# Addresses beyond loopback need tokens, such as the output of "openssl rand -hex 32".
# "systemctl reload seqd" applies a change of tokens.
grpc: 127.0.0.1:7400
http: 127.0.0.1:7401
resp: 127.0.0.1:7402
# write-token: TOKEN
# admin-token: TOKEN

# How long to serve on while the store is away. Every node of a cluster, and "seqd recover", needs the same.
ride-out: 60s

# For a cluster:
# store: redis://seqd:PASSWORD@redis.internal:6379
