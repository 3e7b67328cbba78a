FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/assent ./cmd/assent

# Node is here for MCP servers that start with npx, and bubblewrap for those with a sandbox.
# There is no Redis: set redis.url or ASSENT_REDIS_URL.
FROM node:22-bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates tini \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o node -g node /config
COPY --from=build /out/assent /usr/local/bin/assent

# The user named node, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
# Mount the folder that holds assent.yaml here.
WORKDIR /config
# With data_dir outside the mount, a missing redis.url is reported as that even where /config is read-only.
ENV ASSENT_HTTP_LISTEN=0.0.0.0:8642 ASSENT_DATA_DIR=/tmp/assent
EXPOSE 8642
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8642/healthz').then(r => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
# tini reaps what tool servers leave behind.
ENTRYPOINT ["tini", "--", "assent"]
CMD ["serve"]
