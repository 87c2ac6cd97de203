{{- define "aaa.path" -}}
- path: {{ .path }}
  pathType: Prefix
  backend:
    service: { name: {{ include "aaa.name" .root }}-{{ .role }}, port: { name: http } }
{{- end -}}

{{- if (.Values.ingress).enabled }}
{{- $ingress := .Values.ingress }}
{{- if not (or $ingress.host $ingress.ingestHost) }}
{{- fail "Set ingress.host for the web UI and the API, ingress.ingestHost for senders, or both." }}
{{- end }}
{{- if and $ingress.host (not (include "aaa.hasUi" .)) }}
{{- fail "No pod serves the UI for ingress.host. Set store.enabled or config.store.clickhouse." }}
{{- end }}
{{- $isShared := eq (toString $ingress.host) (toString $ingress.ingestHost) }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "aaa.name" . }}
  labels: {{- include "aaa.labels" . | nindent 4 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tls }}
  tls: {{ toJson . }}
  {{- end }}
  rules:
    {{- if $ingress.host }}
    - host: {{ quote $ingress.host }}
      http:
        paths:
          {{- include "aaa.path" (dict "root" . "path" "/" "role" "ui") | nindent 10 }}
          {{- if $isShared }}
          {{- include "aaa.path" (dict "root" . "path" "/v1" "role" "ingest") | nindent 10 }}
          {{- end }}
    {{- end }}
    {{- if and $ingress.ingestHost (not $isShared) }}
    - host: {{ quote $ingress.ingestHost }}
      http:
        paths:
          {{- range list "/v1" "/api/scores" }}
          {{- include "aaa.path" (dict "root" $ "path" . "role" "ingest") | nindent 10 }}
          {{- end }}
    {{- end }}
{{- end }}
