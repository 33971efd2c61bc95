# One Brain on this host's loopback, for `tailscale serve`. See docs/deployment.md.

services:
  brain:
    build: .
    env_file: .env
    environment:
      BRAIN_DATA_DIR: /data
      BRAIN_HOST: 0.0.0.0
      BRAIN_PORT: "8788"
      BRAIN_SOCKET: ""
      # The host's connections come from the bridge's gateway. Other containers' do not, and are not trusted.
      BRAIN_TRUSTED_PROXIES: gateway
    ports:
      - 127.0.0.1:${BRAIN_PORT:-8788}:8788
    volumes:
      - data:/data
    restart: unless-stopped
    stop_grace_period: 30s
    init: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  data:
