# The production shape on one machine: agent -> Collector -> Kafka -> evaluators -> Jaeger. See docs/deployment.md.
name: aaa-eval

include:
  - deploy/compose/langfuse.yml

x-aaa: &aaa
  build: { context: ., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  stop_grace_period: 45s
  depends_on:
    kafka: { condition: service_healthy }

services:
  agent:
    <<: *aaa
    entrypoint: [node, /app/config/agent.mjs]
    environment:
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
    volumes: ["./deploy/compose:/app/config:ro"]
    healthcheck: { disable: true }
    depends_on:
      collector: { condition: service_healthy }
      evaluator: { condition: service_healthy }

  collector:
    build: collector
    restart: unless-stopped
    command: [--config, /etc/otelcol/config.yaml]
    environment:
      KAFKA_BROKERS: kafka:19092
      JAEGER_OTLP_URL: http://jaeger:4318
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes:
      - ./otel-collector-config.yaml:/etc/otelcol/config.yaml:ro
      - collector:/var/lib/otelcol
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:13133"]
      interval: 10s

  # Has no volume, so it scales: docker compose up --scale evaluator=3
  evaluator:
    <<: *aaa
    command: [serve, --config, /app/config/aaa.yaml, --kafka, "kafka:19092", --roles, "ingest,assemble,evaluate,export"]
    environment:
      COLLECTOR_URL: http://collector:4318
    volumes: ["./deploy/compose:/app/config:ro"]

  store:
    <<: *aaa
    command:
      [serve, --config, /app/config/aaa.yaml, --kafka, "kafka:19092", --roles, store, --data, /data, --host, 0.0.0.0]
    environment: &access
      COLLECTOR_URL: http://collector:4318
      AAA_READ_TOKEN: ${AAA_READ_TOKEN:?Set it to a secret of your own, such as the output of openssl rand -hex 24}
      # These three are off unless you set them.
      AAA_METRICS_TOKEN: ${AAA_METRICS_TOKEN:-}
      AAA_REVIEW_TOKEN: ${AAA_REVIEW_TOKEN:-}
      AAA_ADMIN_TOKEN: ${AAA_ADMIN_TOKEN:-}
      # Other sites' names are refused here as they are on loopback.
      AAA_ALLOWED_HOSTS: ${AAA_ALLOWED_HOSTS:-store}
    ports: ["127.0.0.1:4319:4318"]
    volumes: ["./deploy/compose:/app/config:ro", store:/data]

  # Has no volume either: docker compose --profile clickhouse up --scale clickhouse-store=2
  clickhouse-store:
    <<: *aaa
    profiles: [clickhouse]
    command: [serve, --config, /app/config/aaa-clickhouse.yaml, --kafka, "kafka:19092", --roles, store]
    environment: &clickhouse
      CLICKHOUSE_URL: http://clickhouse:8123
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-}
    volumes: ["./deploy/compose:/app/config:ro"]
    depends_on: &after-clickhouse
      kafka: { condition: service_healthy }
      clickhouse: { condition: service_healthy }

  clickhouse-ui:
    <<: *aaa
    profiles: [clickhouse]
    command: [serve, --config, /app/config/aaa-clickhouse.yaml, --kafka, "kafka:19092", --roles, ui, --host, 0.0.0.0]
    environment:
      <<: [*access, *clickhouse]
      AAA_ALLOWED_HOSTS: ${AAA_ALLOWED_HOSTS:-clickhouse-ui}
    ports: ["127.0.0.1:4320:4318"]
    volumes: ["./deploy/compose:/app/config:ro"]
    depends_on: *after-clickhouse

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    profiles: [clickhouse]
    restart: unless-stopped
    # Compose would demand a required variable without the profile too.
    entrypoint:
      - sh
      - -c
      - ': "$${CLICKHOUSE_PASSWORD:?Set it to the output of openssl rand -hex 24}"; exec /entrypoint.sh'
    environment:
      CLICKHOUSE_DB: aaa
      CLICKHOUSE_USER: aaa
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-}
    ulimits: { nofile: 262144 }
    ports: ["127.0.0.1:8123:8123"]
    volumes: [clickhouse:/var/lib/clickhouse]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://clickhouse:8123/ping"]
      interval: 10s
      start_period: 1m

  langfuse-exporter:
    <<: *aaa
    profiles: [langfuse]
    command: [serve, --config, /app/config/aaa-langfuse.yaml, --kafka, "kafka:19092", --roles, export]
    environment:
      LANGFUSE_BASE_URL: http://langfuse:3000
      LANGFUSE_PUBLIC_KEY: pk-lf-local
      LANGFUSE_SECRET_KEY: sk-lf-${LANGFUSE_SECRET:-}
    volumes: ["./deploy/compose:/app/config:ro"]

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    restart: unless-stopped
    command: [--config, /etc/jaeger/config.yaml]
    ports: ["127.0.0.1:16686:16686"]
    volumes: ["./deploy/jaeger.yaml:/etc/jaeger/config.yaml:ro"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:16686/api/v3/services"]
      interval: 10s

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      CLUSTER_ID: YWFhLWV2YWwtY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 4
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 1m

volumes:
  clickhouse:
  collector:
  kafka:
  store:
