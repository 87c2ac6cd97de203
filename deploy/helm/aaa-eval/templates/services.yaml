{{- $roles := list "ingest" }}
{{- if .Values.store.enabled }}{{ $roles = append $roles "store" }}{{ end }}
{{- if include "aaa.hasUi" . }}{{ $roles = append $roles "ui" }}{{ end }}
{{- range $role := $roles }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "aaa.name" $ }}-{{ $role }}
  labels: {{- include "aaa.labels" $ | nindent 4 }}
spec:
  selector:
    {{- include "aaa.selector" $ | nindent 4 }}
    aaa-eval/{{ $role }}: "true"
  ports:
    - { name: http, port: 4318, targetPort: http }
{{- end }}
