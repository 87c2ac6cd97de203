# For a worker that only exports. It has groups of its own, so Langfuse being down holds up nothing else.
evaluators: []

sinks:
  - langfuse:
      baseUrl: ${env:LANGFUSE_BASE_URL}
      publicKey: ${env:LANGFUSE_PUBLIC_KEY}
      secretKey: ${env:LANGFUSE_SECRET_KEY}
      forward: true
