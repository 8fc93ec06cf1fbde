# DOMAIN=suggest.shop.example docker compose up -d
# Then `docker compose logs cartfill` shows the link at which you set the password.
# Settings may go in ./cartfill.toml, secrets in ./.env, and exports in ./orders.
services:
  cartfill:
    build: { context: ., target: training }
    init: true
    restart: unless-stopped
    command: [start, /orders, --host, 0.0.0.0, --public-url, "https://${DOMAIN:-localhost}"]
    env_file: [{ path: .env, required: false }]
    environment:
      CARTFILL_CONFIG: /cartfill.toml
    volumes:
      - store:/store
      - ./cartfill.toml:/cartfill.toml:ro
      # Docker would make a missing folder as root, and its owner could not fill it.
      - { type: bind, source: ./orders, target: /orders, read_only: true, bind: { create_host_path: false } }
    # For Prometheus on this machine. Caddy does not pass /metrics on.
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 15s
    depends_on:
      postgres: { condition: service_healthy, required: false }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 2m

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:-localhost}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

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
  certificates:
