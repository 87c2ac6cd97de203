# Adds aaa-eval to a Collector that you already run, and leaves its pipelines alone:
#   otelcol --config yours.yaml --config collector/existing.yaml --feature-gates confmap.enableMergeAppendOption
# Without that gate, the list of extensions below would replace yours.
# It expects a receiver named otlp, and the kafka, filter and file_storage components of the contrib distribution.

processors:
  filter/aaa:
    error_mode: ignore
    trace_conditions:
      - span.name == "aaa.eval.score"
    log_conditions:
      - log.event_name == "gen_ai.evaluation.result"

exporters:
  kafka/aaa:
    brokers: ${env:KAFKA_BROKERS}
    partition_traces_by_id: true
    partition_logs_by_trace_id: true
    producer:
      required_acks: -1
      compression: lz4
      # Above the 20 MiB that the otlp receiver takes by default.
      max_message_bytes: 25165824
      allow_auto_topic_creation: false
    timeout: 30s
    sending_queue:
      storage: file_storage/aaa
      sizer: bytes
      queue_size: 4294967296
    retry_on_failure:
      initial_interval: 1s
      max_interval: 5s
      max_elapsed_time: 0

extensions:
  file_storage/aaa:
    directory: ${env:COLLECTOR_QUEUE_DIR:-/var/lib/otelcol}/aaa
    create_directory: true
    fsync: true

service:
  extensions: [file_storage/aaa]
  pipelines:
    traces/aaa:
      receivers: [otlp]
      processors: [filter/aaa]
      exporters: [kafka/aaa]
    logs/aaa:
      receivers: [otlp]
      processors: [filter/aaa]
      exporters: [kafka/aaa]
