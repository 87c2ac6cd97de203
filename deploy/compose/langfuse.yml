# A Langfuse to try things with, under the profile "langfuse". Its secrets are public, and only its web port is published.

x-profile: &profile
  profiles: [langfuse]
  restart: unless-stopped

x-settings: &settings
  NEXTAUTH_URL: http://localhost:3000
  NEXTAUTH_SECRET: local
  SALT: local
  ENCRYPTION_KEY: "1111111111111111111111111111111111111111111111111111111111111111"
  TELEMETRY_ENABLED: "false"
  HOSTNAME: 0.0.0.0
  DATABASE_URL: postgresql://postgres:local@langfuse-postgres/postgres
  CLICKHOUSE_URL: http://langfuse-clickhouse:8123
  CLICKHOUSE_MIGRATION_URL: clickhouse://langfuse-clickhouse:9000
  CLICKHOUSE_USER: langfuse
  CLICKHOUSE_PASSWORD: local
  CLICKHOUSE_CLUSTER_ENABLED: "false"
  REDIS_HOST: langfuse-redis
  REDIS_PORT: 6379
  REDIS_AUTH: local
  LANGFUSE_S3_EVENT_UPLOAD_ENDPOINT: http://langfuse-minio:9000
  LANGFUSE_S3_EVENT_UPLOAD_BUCKET: events
  LANGFUSE_S3_EVENT_UPLOAD_REGION: auto
  LANGFUSE_S3_EVENT_UPLOAD_ACCESS_KEY_ID: langfuse
  LANGFUSE_S3_EVENT_UPLOAD_SECRET_ACCESS_KEY: local-only
  LANGFUSE_S3_EVENT_UPLOAD_FORCE_PATH_STYLE: "true"

x-stores: &stores
  langfuse-postgres: { condition: service_healthy }
  langfuse-clickhouse: { condition: service_healthy }
  langfuse-redis: { condition: service_healthy }
  langfuse-minio: { condition: service_healthy }

x-check: &check { interval: 5s, start_period: 2m }

services:
  langfuse:
    <<: *profile
    image: docker.langfuse.com/langfuse/langfuse:4.16.0
    depends_on: *stores
    environment:
      <<: *settings
      LANGFUSE_INIT_ORG_ID: local
      LANGFUSE_INIT_PROJECT_ID: aaa-eval
      LANGFUSE_INIT_PROJECT_PUBLIC_KEY: pk-lf-local
      LANGFUSE_INIT_PROJECT_SECRET_KEY: sk-lf-local
      LANGFUSE_INIT_USER_EMAIL: user@example.com
      LANGFUSE_INIT_USER_PASSWORD: local-only
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/public/health"]

  langfuse-worker:
    <<: *profile
    image: docker.langfuse.com/langfuse/langfuse-worker:4.16.0
    depends_on: *stores
    environment: *settings
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3030/api/health"]

  langfuse-postgres:
    <<: *profile
    image: postgres:17.6
    environment: { POSTGRES_PASSWORD: local }
    volumes: [langfuse-postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]

  langfuse-clickhouse:
    <<: *profile
    image: clickhouse/clickhouse-server:25.12
    environment: { CLICKHOUSE_USER: langfuse, CLICKHOUSE_PASSWORD: local }
    volumes: [langfuse-clickhouse:/var/lib/clickhouse]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8123/ping"]

  langfuse-redis:
    <<: *profile
    image: redis:7.4.6
    command: [--requirepass, local, --maxmemory-policy, noeviction]
    environment: { REDISCLI_AUTH: local }
    healthcheck:
      <<: *check
      test: [CMD, redis-cli, ping]

  langfuse-minio:
    <<: *profile
    image: quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z
    # A folder under /data is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/events && exec minio server /data]
    environment: { MINIO_ROOT_USER: langfuse, MINIO_ROOT_PASSWORD: local-only }
    volumes: [langfuse-minio:/data]
    healthcheck:
      <<: *check
      test: [CMD, mc, ready, local]

volumes:
  langfuse-postgres:
  langfuse-clickhouse:
  langfuse-minio:
