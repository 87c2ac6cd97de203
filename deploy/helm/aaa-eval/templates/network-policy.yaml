{{- if (.Values.networkPolicy).enabled }}
{{- $policy := .Values.networkPolicy }}
{{- /* "all" shuts every pod, and each of the others opens the pods of one role. */}}
{{- range $role, $peers := dict "all" $policy.monitoring "ingest" $policy.senders "store" $policy.readers "ui" $policy.readers }}
{{- $isForAll := eq $role "all" }}
{{- $limitsEgress := and $isForAll $policy.egress }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "aaa.name" $ }}-{{ $role }}
  labels: {{- include "aaa.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "aaa.selector" $ | nindent 6 }}
      {{- if not $isForAll }}
      aaa-eval/{{ $role }}: "true"
      {{- end }}
  policyTypes: [Ingress{{ if $limitsEgress }}, Egress{{ end }}]
  {{- /* A rule without peers would let everyone in. */}}
  {{- with $peers }}
  ingress:
    - from: {{ toJson . }}
      ports: [{ port: 4318, protocol: TCP }]
  {{- end }}
  {{- if $limitsEgress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
