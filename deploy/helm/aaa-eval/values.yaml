image:
  # Required. Build deploy/Dockerfile and push it to your registry.
  repository: ""
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# aaa.yaml. kafka.brokers is required. Write secrets as ${env:NAME}, and give them in `secrets`.
config:
  kafka:
    brokers: []
  evaluators:
    - group: checks
      metrics:
        - outcomeIs: { outcome: success }
        - noToolErrors
        - noRepeatedToolCalls
  # Stored runs are kept until you set a limit. Erasing needs room for two more copies, so stay under a third of the volume.
  # retention: { maxAge: 30d, maxSize: 15GiB }
  # With ClickHouse no pod needs a volume, and the store and the UI can have replicas.
  # store: { clickhouse: { url: "http://clickhouse:8123", username: aaa, password: "${env:CLICKHOUSE_PASSWORD}" } }
# Files to put beside aaa.yaml, such as metric modules: { tone.ts: "..." }.
files: {}

secrets:
  # A Secret with the keys AAA_TOKEN (to send), AAA_METRICS_TOKEN, AAA_READ_TOKEN and, if wanted, AAA_REVIEW_TOKEN and
  # AAA_ADMIN_TOKEN. When empty, the chart makes one and keeps it across upgrades.
  token: ""
  # Secrets whose keys become environment variables.
  env: []
  # A Secret whose keys become files in /etc/aaa/tls, for kafka.tls and a sink's caFile.
  tls: ""

# One Deployment each. None needs a disk. Replicas beyond the number of partitions are idle, except in ingest.
workers:
  ingest:
    roles: [ingest]
    replicas: 2
    resources:
      requests: { cpu: 250m, memory: 256Mi }
      limits: { memory: 1Gi }
  assemble:
    roles: [assemble]
    replicas: 2
    resources:
      requests: { cpu: 500m, memory: 512Mi }
      # Room for all 12 partitions. With more for one pod, see docs/kafka.md#memory.
      limits: { memory: 2Gi }
  evaluate:
    roles: [evaluate, export]
    replicas: 2
    resources:
      requests: { cpu: 250m, memory: 512Mi }
      limits: { memory: 2Gi }

# Keeps runs and scores, and answers /api/status.
store:
  enabled: true
  # More than one needs ClickHouse.
  replicas: 1
  # The volume, for SQLite.
  size: 50Gi
  storageClass: ""
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }

# The web UI and the API. With ClickHouse they have a Deployment of their own. With SQLite, the store's pod serves them.
ui:
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

ingress:
  enabled: false
  className: ""
  annotations: {}
  # For the web UI and the API.
  host: ""
  # For OTLP over HTTP, and for scores from your application.
  ingestHost: ""
  # As in an Ingress: [{ secretName: aaa-tls, hosts: [aaa.example.com] }].
  tls: []

# Who may reach port 4318, as the peers of a NetworkPolicy. By default, the pods of this namespace. An empty list is nobody.
networkPolicy:
  enabled: false
  # Of the ingest pods.
  senders: [{ podSelector: {} }]
  # Of the store and the UI.
  readers: [{ podSelector: {} }]
  # Of every pod, for Prometheus.
  monitoring: []
  # With any egress rule, the pods reach only DNS and what the rules allow. List Kafka, ClickHouse, judges and sinks.
  egress: []

# Without either `create` or a name, the pods run under the namespace's default account. Its token is never mounted.
serviceAccount:
  create: false
  name: ""
  annotations: {}

# For the Prometheus Operator: scrapes /metrics of every pod. Its labels are those that your Prometheus selects.
podMonitor:
  enabled: false
  labels: {}

# For every object and pod.
commonLabels: {}
podLabels: {}
podAnnotations: {}

# For every pod, such as a projected token for kafka.sasl.tokenFile.
extraVolumes: []
extraVolumeMounts: []

# Each of these five may also stand under store, ui or a worker, and then replaces this one there.
nodeSelector: {}
tolerations: []
affinity: {}
# One without a labelSelector spreads the pods of each workload among themselves.
topologySpreadConstraints: []
priorityClassName: ""
