{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "aaa.name" . }}
  labels: {{- include "aaa.labelsWith" (dict "root" . "extra" (list .Values.podMonitor.labels)) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "aaa.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials: { name: {{ .Values.secrets.token | default (include "aaa.name" .) }}, key: AAA_METRICS_TOKEN }
      relabelings:
        - { targetLabel: job, replacement: aaa-eval }
      # Tells this release from another that has the same topics on another Kafka.
      metricRelabelings:
        - { targetLabel: pipeline, replacement: {{ printf "%s/%s" .Release.Namespace .Release.Name | quote }} }
{{- end }}
