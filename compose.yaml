# Assent with a Redis that keeps every write. ASSENT_DIR is the folder that `assent init` made:
#
#   export ASSENT_DIR=~/my-agents
#   docker compose run --rm assent doctor
#   docker compose up -d
#
# User 1000 must be able to read that folder, .env included. If it cannot write there, accepted rules stay in Redis.
services:
  assent:
    build: .
    restart: unless-stopped
    environment:
      ASSENT_REDIS_URL: redis://redis:6379/0
    volumes:
      - ${ASSENT_DIR:?set it to the folder that holds assent.yaml}:/config
    ports:
      - 127.0.0.1:8642:8642
    stop_grace_period: 1m # for calls that have started
    depends_on:
      redis:
        condition: service_healthy

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      retries: 12

volumes:
  redis:
