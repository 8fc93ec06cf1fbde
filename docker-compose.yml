# Put settings in ./cartfill.toml, and secrets in ./.env. Connect a shop, or put exports in ./orders.
# Until there are orders, the invented sample shop is served.
x-common: &common
  init: true
  restart: unless-stopped
  env_file: [{ path: .env, required: false }]
  depends_on:
    postgres: { condition: service_healthy, required: false }

services:
  api:
    <<: *common
    build: { context: ., target: serving }
    volumes:
      - store:/store
      - ./cartfill.toml:/cartfill.toml:ro
    environment:
      CARTFILL_CONFIG: /cartfill.toml
      CARTFILL_SERVER__API_KEY: ${CARTFILL_SERVER__API_KEY:-}
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 15s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 15m

  nightly:
    <<: *common
    build: { context: ., target: training }
    volumes:
      - store:/store
      # Docker would make a missing folder as root, and its owner could not fill it.
      - { type: bind, source: ./orders, target: /orders, read_only: true, bind: { create_host_path: false } }
      - ./cartfill.toml:/cartfill.toml:ro
    environment:
      CARTFILL_CONFIG: /cartfill.toml
    command: [nightly, /orders, --sample-if-empty]
    healthcheck:
      # Healthy while a night has ended within the last 26 hours.
      test: [CMD-SHELL, "find /store/reports -name '*.json' -mmin -1560 | grep -q ."]
      interval: 5m
      start_period: 1h

  # With `--profile postgres`; see docs/operations.md.
  postgres:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: cartfill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --username, cartfill, --host, 127.0.0.1]
      interval: 5s

volumes:
  store:
  database:
