# Also sends traces to Langfuse:
#   otelcol --config otel-collector-config.yaml --config collector/langfuse.yaml --feature-gates confmap.enableMergeAppendOption
# Without that gate, the list of extensions below would replace the first file's.
# Scores need the langfuse sink of aaa.yaml as well. Give it `spans: false` if score spans pass through this Collector.

extensions:
  basicauth/langfuse:
    client_auth:
      username: ${env:LANGFUSE_PUBLIC_KEY}
      password: ${env:LANGFUSE_SECRET_KEY}

exporters:
  otlp_http/langfuse:
    endpoint: ${env:LANGFUSE_BASE_URL}/api/public/otel
    auth:
      authenticator: basicauth/langfuse
    headers:
      # Without it, Langfuse can take ten minutes to show a trace.
      x-langfuse-ingestion-version: "4"
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 4294967296
      # Langfuse Cloud takes bodies of 5 MB and counts requests.
      batch:
        min_size: 1000000
        max_size: 4000000
        flush_timeout: 1s
    retry_on_failure:
      max_elapsed_time: 0

service:
  extensions: [basicauth/langfuse]
  pipelines:
    traces/langfuse:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/langfuse]
