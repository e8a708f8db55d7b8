# Three nodes and a Redis on one machine. docs/operations.md says how to start them.
#
# No service runs "seqd init": it would run again after Redis lost its volume, and repeat IDs.
name: seqd

x-environment: &environment
  SEQD_STORE: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379
  SEQD_REDIS_DURABLE: "true"
  SEQD_IF_EMPTY: recover
  # The nodes serve on while Redis is away, and write back what it loses.
  SEQD_RIDE_OUT: 60s
  # A second node has a copy of every counter, so a crash moves no ID.
  SEQD_STANDBY: "true"
  SEQD_DRAIN_TIMEOUT: 20s
  SEQD_READ_TOKEN: ${SEQD_READ_TOKEN:?set it in deploy/.env}
  SEQD_WRITE_TOKEN: ${SEQD_WRITE_TOKEN:?set it in deploy/.env}
  SEQD_ADMIN_TOKEN: ${SEQD_ADMIN_TOKEN:?set it in deploy/.env}
  # For the health check and "docker compose exec".
  SEQD_TOKEN: ${SEQD_WRITE_TOKEN:?set it in deploy/.env}

x-node: &node
  build: ..
  restart: unless-stopped
  # Above the drain time. The default of 10s could kill a node before it has handed its counters over.
  stop_grace_period: 25s
  depends_on:
    redis: {condition: service_healthy}
  healthcheck:
    # The image has no HTTP client. This takes no ID.
    test: [CMD, seqd, max, health]
    interval: 5s
    timeout: 10s
    # Above the ride-out time, for which a recovery waits.
    start_period: 90s
  mem_limit: 2g
  ulimits:
    nofile: 65536
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    image: redis:8
    restart: unless-stopped
    # These settings are what SEQD_REDIS_DURABLE declares.
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --requirepass, "${REDIS_PASSWORD:?set it in deploy/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 30s
    volumes: ["redis:/data"]

  seqd-a:
    <<: *node
    environment: {<<: *environment, SEQD_ADVERTISE: "seqd-a:7400"}
    ports: ["127.0.0.1:7400-7402:7400-7402"]
    volumes: ["seqd-a:/data"]

  seqd-b:
    <<: *node
    environment: {<<: *environment, SEQD_ADVERTISE: "seqd-b:7400"}
    ports: ["127.0.0.1:7410-7412:7400-7402"]
    volumes: ["seqd-b:/data"]

  seqd-c:
    <<: *node
    environment: {<<: *environment, SEQD_ADVERTISE: "seqd-c:7400"}
    ports: ["127.0.0.1:7420-7422:7400-7402"]
    volumes: ["seqd-c:/data"]

volumes:
  redis:
  seqd-a:
  seqd-b:
  seqd-c:
