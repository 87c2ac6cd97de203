# Jaeger v2 with traces in memory: for trying things out, since a restart forgets them.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:JAEGER_LISTEN_HOST:-127.0.0.1}:${env:JAEGER_OTLP_PORT:-4318}
        max_request_body_size: 33554432

exporters:
  jaeger_storage_exporter:
    trace_storage: traces

extensions:
  jaeger_storage:
    backends:
      traces:
        memory:
          max_traces: 100000
  jaeger_query:
    storage:
      traces: traces
    http:
      endpoint: ${env:JAEGER_LISTEN_HOST:-127.0.0.1}:${env:JAEGER_QUERY_PORT:-16686}
    grpc:
      endpoint: 127.0.0.1:${env:JAEGER_QUERY_GRPC_PORT:-16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
