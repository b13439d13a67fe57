# POSTGRES_PASSWORD=... docker compose -f docs/deploy/compose.yaml up
# Put a TLS proxy in front of the two ports, and set ORCHESTRATA_URL to its address.
x-orchestrata: &orchestrata
  build:
    context: ../..
    dockerfile: docs/deploy/Dockerfile
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://postgres@postgres/postgres
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password}
    CELERY_BROKER_URL: redis://redis/0
    ORCHESTRATA_URL: ${ORCHESTRATA_URL:-http://127.0.0.1:8000}
  volumes:
    - home:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web-1:
    <<: *orchestrata
    command: serve --no-worker --host 0.0.0.0
    ports: ["127.0.0.1:8000:8000"]
  web-2:
    <<: *orchestrata
    command: serve --no-worker --host 0.0.0.0
    ports: ["127.0.0.1:8001:8000"]
  worker:
    <<: *orchestrata
    command: worker
    deploy:
      replicas: 2
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U postgres
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  home:
  database:
