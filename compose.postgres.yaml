# Two servers on one PostgreSQL, behind one port on this host's loopback. See docs/deployment.md.

x-server: &server
  build: .
  env_file: .env
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-settings: &settings
  BRAIN_DATA_DIR: /data
  BRAIN_DATABASE_URL: postgresql://brain@postgres/brain
  BRAIN_TRUSTED_PROXIES: socket
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}

services:
  brain:
    <<: *server
    environment:
      <<: *settings
      BRAIN_SOCKET: /run/brain/brain.sock
    volumes:
      - data:/data
      - socket:/run/brain

  brain2:
    <<: *server
    environment:
      <<: *settings
      BRAIN_SOCKET: /run/brain/brain2.sock
    volumes:
      - data2:/data
      - socket:/run/brain

  balancer:
    image: haproxy:3.2-alpine
    ports:
      - 127.0.0.1:${BRAIN_PORT:-8788}:8788
    # It passes identity headers on, so it is alone on its network, where only the host reaches it.
    networks: [front]
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
      - socket:/run/brain
    depends_on: [brain, brain2]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: brain
      POSTGRES_PASSWORD: *password
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, brain]
      interval: 5s
      start_period: 1m
    shm_size: 256m
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

networks:
  front:

volumes:
  data:
  data2:
  postgres:
  socket:
