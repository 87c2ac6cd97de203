# For a worker that only exports. It has groups of its own, so Langfuse being down holds up nothing else.
evaluators: []

sinks:
  - otlp:
      endpoint: ${env:LANGFUSE_BASE_URL}/api/public/otel
      forward: true
      headers:
        authorization: Basic ${env:LANGFUSE_AUTH}
        x-langfuse-ingestion-version: "4"

# Stored runs are kept until you set a limit. Past either, the oldest are deleted.
# retention: { maxAge: 30d, maxSize: 10GiB }
