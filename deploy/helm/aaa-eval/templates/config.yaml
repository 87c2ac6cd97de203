{{- if not .Values.config.kafka.brokers }}
{{- fail "Set config.kafka.brokers, such as {kafka:9092}." }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "aaa.name" . }}
  labels: {{- include "aaa.labels" . | nindent 4 }}
data:
  aaa.yaml: |
    {{- include "aaa.config" . | nindent 4 }}
  {{- with .Values.files }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- if not .Values.secrets.token }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace (include "aaa.name" .) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "aaa.name" . }}
  labels: {{- include "aaa.labels" . | nindent 4 }}
data:
  {{- range list "AAA_TOKEN" "AAA_METRICS_TOKEN" "AAA_READ_TOKEN" "AAA_REVIEW_TOKEN" "AAA_ADMIN_TOKEN" }}
  {{ . }}: {{ dig "data" . (randAlphaNum 40 | b64enc) $existing | quote }}
  {{- end }}
{{- end }}
