# For the workers that store runs in ClickHouse, and for the UI that reads it. The checks are in aaa.yaml.
evaluators: []

store:
  clickhouse:
    url: ${env:CLICKHOUSE_URL}
    username: aaa
    password: ${env:CLICKHOUSE_PASSWORD}

ui:
  links:
    Jaeger: http://localhost:16686/trace/{traceId}

# Stored runs are kept until you set a limit. Past either, the oldest are deleted.
# retention: { maxAge: 30d, maxSize: 10GiB }
