# Brain as a machine of its own on the tailnet. See docs/deployment.md.
# The sidecar reaches it by a unix socket. Brain has no TCP listener, so nothing can go round Serve.

services:
  brain:
    build: .
    env_file: .env
    environment:
      BRAIN_DATA_DIR: /data
      BRAIN_SOCKET: /run/brain/brain.sock
      BRAIN_TRUSTED_PROXIES: socket
      TS_AUTHKEY: "" # it is in .env for the sidecar alone
    volumes:
      - data:/data
      - socket:/run/brain
    restart: unless-stopped
    stop_grace_period: 30s
    init: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

  tailscale:
    image: tailscale/tailscale:stable # serving a socket needs 1.94 or later
    environment:
      TS_AUTHKEY: ${TS_AUTHKEY:-}
      TS_AUTH_ONCE: "true"
      TS_ENABLE_HEALTH_CHECK: "true"
      TS_HOSTNAME: ${TS_HOSTNAME:-brain}
      TS_LOCAL_ADDR_PORT: 127.0.0.1:9002
      TS_SERVE_CONFIG: /policies/serve.json
      TS_STATE_DIR: /var/lib/tailscale
    healthcheck: # healthy once it has an address on the tailnet, so that `up --wait` notices a bad key
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:9002/healthz"]
      interval: 10s
      timeout: 5s
      start_period: 1m
    volumes:
      - ./policies:/policies:ro
      - socket:/run/brain
      - tailscale:/var/lib/tailscale
    depends_on: [brain]
    restart: unless-stopped

volumes:
  data:
  socket:
  tailscale:
