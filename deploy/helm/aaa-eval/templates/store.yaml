{{- if .Values.store.enabled }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "aaa.name" . }}-store
  labels: {{- include "aaa.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "aaa.name" . }}-store
  replicas: 1
  {{- include "aaa.pods" (dict "root" . "component" "store" "roles" (list "store") "resources" .Values.store.resources) | nindent 2 }}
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
