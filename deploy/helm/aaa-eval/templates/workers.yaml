{{- range $component, $worker := .Values.workers }}
{{- if $worker }}
{{- if or (has "store" $worker.roles) (has "ui" $worker.roles) }}
{{- fail "The roles store and ui have workloads of their own. Use the values store and ui instead." }}
{{- end }}
---
{{ include "aaa.deployment" (dict "root" $ "component" $component "roles" $worker.roles "workload" $worker) }}
{{- end }}
{{- end }}
