{{- range $component, $worker := .Values.workers }}
{{- if has "store" $worker.roles }}
{{- fail "The role store needs a volume. Use store.enabled instead." }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "aaa.name" $ }}-{{ $component }}
  labels: {{- include "aaa.labels" $ | nindent 4 }}
spec:
  replicas: {{ $worker.replicas }}
  {{- include "aaa.pods" (dict "root" $ "component" $component "roles" $worker.roles "resources" $worker.resources) | nindent 2 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "aaa.name" $ }}-{{ $component }}
  labels: {{- include "aaa.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "aaa.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
{{- end }}
