# Two servers that hold no index, on one PostgreSQL and one OpenSearch. See docs/cluster.md.
# It is compose.postgres.yaml with the index moved out, and uses the same volumes.

x-server: &server
  build: .
  env_file: .env
  depends_on:
    postgres:
      condition: service_healthy
  networks: [default, search]
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-settings: &settings
  BRAIN_DATA_DIR: /data
  BRAIN_DATABASE_URL: postgresql://brain@postgres/brain
  BRAIN_SEARCH_URL: ${BRAIN_SEARCH_URL:-http://opensearch:9200}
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

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    # It asks for no password, so it is on a network that only the servers share, with no port on the host.
    networks: [search]
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms${OPENSEARCH_HEAP:-2g} -Xmx${OPENSEARCH_HEAP:-2g}
    ulimits:
      nofile: 65536
    volumes:
      - opensearch:/usr/share/opensearch/data
    restart: unless-stopped

networks:
  front:
  search:
    internal: true

volumes:
  data:
  data2:
  opensearch:
  postgres:
  socket:
