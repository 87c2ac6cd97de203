{{- $ui := .Values.ui | default dict }}
{{- if include "aaa.clickhouse" . }}
{{- if .Values.store.enabled }}
{{ include "aaa.deployment" (dict "root" . "component" "store" "roles" (list "store") "workload" .Values.store) }}
{{- end }}
---
{{ include "aaa.deployment" (dict "root" . "component" "ui" "roles" (list "ui") "workload" $ui) }}
{{- else if or (gt (int .Values.store.replicas) 1) (gt (int $ui.replicas) 1) }}
{{- fail "store.replicas and ui.replicas over 1 need ClickHouse, since SQLite is one file that one pod writes and serves. Set config.store.clickhouse.url, or leave both at 1." }}
{{- else if .Values.store.enabled }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "aaa.name" . }}-store
  labels: {{- include "aaa.labels" . | nindent 4 }}
  {{- with include "aaa.retentionWarning" . }}
  annotations:
    aaa-eval/warning: {{ quote . }}
  {{- end }}
spec:
  serviceName: {{ include "aaa.name" . }}-store
  replicas: {{ dig "replicas" 1 .Values.store }}
  {{- include "aaa.pods" (dict "root" . "component" "store" "roles" (list "store") "workload" .Values.store) | nindent 2 }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.store.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.store.size }} }
{{- end }}
