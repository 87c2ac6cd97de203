evaluators:
  - group: checks
    metrics:
      - outcomeIs: { outcome: success }
      - noToolErrors
      - noRepeatedToolCalls
      - budgeted: { steps: 10 }

sinks:
  # The Collector passes scores on to Jaeger, and keeps them out of Kafka.
  - otlp:
      endpoint: ${env:COLLECTOR_URL}

ui:
  links:
    Jaeger: http://localhost:16686/trace/{traceId}

# Stored runs are kept until you set a limit. Past either, the oldest are deleted.
# retention: { maxAge: 30d, maxSize: 10GiB }
