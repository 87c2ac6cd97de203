{{- range $role := ternary (list "ingest" "store") (list "ingest") .Values.store.enabled }}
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
