# Unseat behind Caddy, with PostgreSQL and Redis of their own. See docs/deploy.md.
name: unseat

x-unseat: &unseat
  build: {context: .., dockerfile: deploy/Containerfile}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    DATABASE_URL: postgres://unseat:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/unseat
    REDIS_URL: redis://redis
    UNSEAT_SECRET_KEY: ${UNSEAT_SECRET_KEY:?set it in deploy/.env}
    UNSEAT_PUBLIC_URL: https://${UNSEAT_DOMAIN:?set it in deploy/.env}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  unseat:
    <<: *unseat
    volumes: [data:/data]

  worker: # none unless you add --scale worker=N
    <<: *unseat
    command: [worker]
    scale: 0
    healthcheck: {disable: true}

  postgres:
    image: postgres:18
    restart: unless-stopped
    # Statements and error details would put prompts in the log.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    shm_size: 256mb
    environment:
      POSTGRES_USER: unseat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=unseat]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]

  caddy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      UNSEAT_DOMAIN: ${UNSEAT_DOMAIN}
      UNSEAT_UPSTREAM: unseat:8000
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", caddy:/data]

volumes: {data: {}, postgres: {}, caddy: {}}
