# Copy env.sample to .env beside this file, fill it in, and run: docker compose up --detach --build
# There is no runner here: in a container it would need the engine's socket or extra privileges,
# next to every key and record. Run systemd/hermes-runner.service on another machine.
name: hermes

x-hermes: &hermes
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    HERMES_PUBLIC_URL: ${HERMES_PUBLIC_URL:?set it in .env}
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
    HERMES_ENCRYPTION_KEYS: ${HERMES_ENCRYPTION_KEYS:?set it in .env}
    DATABASE_URL: postgres://hermes:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/hermes
    REDIS_URL: redis://redis:6379/0
    # Only Caddy can reach these containers, so its X-Forwarded-For is trusted.
    FORWARDED_ALLOW_IPS: "*"

x-server: &server
  <<: *hermes
  # Open streams may finish before the container is killed.
  stop_grace_period: 10m
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
    interval: 10s
    start_period: 2m

services:
  web:
    <<: *server
    command: [serve, --only, web, --host, 0.0.0.0]

  # Apart from the pages, so that a busy admin page cannot slow a candidate's tool.
  gateway:
    <<: *server
    command: [serve, --only, gateway, --host, 0.0.0.0]

  worker:
    <<: *hermes
    command: [worker, --no-schedule]
    depends_on:
      web: {condition: service_healthy}

  schedule:
    <<: *hermes
    command: [schedule]
    depends_on:
      web: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: hermes
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hermes]
      interval: 5s

  # Redis holds the journal, so it must persist every write and evict nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  caddy:
    image: caddy:2
    restart: unless-stopped
    # With a final slash, Caddy would serve that one path.
    command: [sh, -c, 'HERMES_PUBLIC_URL=$${HERMES_PUBLIC_URL%/} exec caddy run --config /etc/caddy/Caddyfile --adapter caddyfile']
    ports: ["80:80", "443:443"]
    environment:
      HERMES_PUBLIC_URL: ${HERMES_PUBLIC_URL}
      HERMES_WEB: web:8000
      HERMES_GATEWAY: gateway:8000
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data

volumes:
  postgres:
  redis:
  caddy:
