{{/* Unlike a release's name, a Service's has no dot and starts with a letter. */}}
{{- define "aaa.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if regexMatch "^[0-9]" $name }}{{ $name = printf "aaa-%s" $name }}{{ end -}}
{{- ternary $name (printf "%s-aaa" $name) (contains "aaa" $name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "aaa.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes root, and extra: a list of maps of labels. The chart's own win, since selectors rest on them. */}}
{{- define "aaa.labelsWith" -}}
{{- $labels := dict -}}
{{- range prepend .extra .root.Values.commonLabels }}
{{- range $name, $value := . }}{{ $_ := set $labels $name (toString $value) }}{{ end }}
{{- end -}}
{{- $own := dict "app.kubernetes.io/version" .root.Chart.AppVersion "app.kubernetes.io/managed-by" .root.Release.Service -}}
{{- mergeOverwrite $labels $own (include "aaa.selector" .root | fromYaml) | toYaml -}}
{{- end -}}

{{- define "aaa.labels" -}}
{{- include "aaa.labelsWith" (dict "root" . "extra" list) -}}
{{- end -}}

{{/* aaa.yaml. The links in alerts lead to the Ingress, unless it gives another address. */}}
{{- define "aaa.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $ingress := .Values.ingress | default dict -}}
{{- if and $ingress.enabled $ingress.host (not ($config.ui).url) -}}
{{- $url := printf "%s://%s" (empty $ingress.tls | ternary "http" "https") $ingress.host -}}
{{- $_ := set $config "ui" (set ($config.ui | default dict) "url" $url) -}}
{{- end -}}
{{- toYaml $config -}}
{{- end -}}

{{/* Empty while the store is SQLite. */}}
{{- define "aaa.clickhouse" -}}
{{- if (.Values.config.store).clickhouse }}true{{ end -}}
{{- end -}}

{{/* Empty if no pod serves the web UI. */}}
{{- define "aaa.hasUi" -}}
{{- if or .Values.store.enabled (include "aaa.clickhouse" .) }}true{{ end -}}
{{- end -}}

{{- define "aaa.serviceAccount" -}}
{{- with .Values.serviceAccount }}{{ .name | default (ternary (include "aaa.name" $) "" (not (empty .create))) }}{{ end -}}
{{- end -}}

{{/* Empty unless the store's volume can fill up. */}}
{{- define "aaa.retentionWarning" -}}
{{- if and .Values.store.enabled (not (include "aaa.clickhouse" .)) (not (.Values.config.retention).maxSize) -}}
Nothing limits the size of the store, so its volume of {{ .Values.store.size }} can fill up, and then no more runs are stored. Set config.retention.maxSize to under a third of the volume.
{{- end -}}
{{- end -}}

{{/* A Deployment with its disruption budget. Takes what aaa.pods takes. */}}
{{- define "aaa.deployment" -}}
{{- $name := printf "%s-%s" (include "aaa.name" .root) .component -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "aaa.labels" .root | nindent 4 }}
spec:
  replicas: {{ .workload.replicas }}
  {{- include "aaa.pods" . | nindent 2 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "aaa.labels" .root | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "aaa.selector" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .component }}
{{- end -}}

{{/* The selector and pod template of one workload. Takes root, component, roles, and workload: its values. */}}
{{- define "aaa.pods" -}}
{{- $values := .root.Values -}}
{{- $hasVolume := and (has "store" .roles) (not (include "aaa.clickhouse" .root)) -}}
{{- $selector := set (include "aaa.selector" .root | fromYaml) "app.kubernetes.io/component" .component -}}
{{- $marks := deepCopy $selector -}}
{{- range .roles }}{{ $_ := set $marks (printf "aaa-eval/%s" .) "true" }}{{ end -}}
{{- /* SQLite's one pod also serves the UI. */ -}}
{{- if $hasVolume }}{{ $_ := set $marks "aaa-eval/ui" "true" }}{{ end -}}
{{- if kindIs "float64" $values.image.tag }}{{ fail "Put image.tag in quotes. As a number, 1.10 would become 1.1." }}{{ end -}}
selector:
  matchLabels: {{- toYaml $selector | nindent 4 }}
template:
  metadata:
    labels: {{- include "aaa.labelsWith" (dict "root" .root "extra" (list $values.podLabels $marks)) | nindent 6 }}
    annotations:
      checksum/config: {{ list (include "aaa.config" .root) $values.files | toJson | sha256sum }}
      {{- with $values.podAnnotations }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
  spec:
    {{- with include "aaa.serviceAccount" .root }}
    serviceAccountName: {{ quote . }}
    {{- end }}
    automountServiceAccountToken: false
    enableServiceLinks: false
    # A worker has 20 s to finish what it is doing and hand its partitions on.
    terminationGracePeriodSeconds: 45
    securityContext:
      runAsNonRoot: true
      runAsUser: 1000
      runAsGroup: 1000
      fsGroup: 1000
      seccompProfile: { type: RuntimeDefault }
    imagePullSecrets: {{ toJson $values.image.pullSecrets }}
    {{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
    {{- with hasKey $.workload $key | ternary (get $.workload $key) (get $values $key) }}
    {{ $key }}: {{ toJson . }}
    {{- end }}
    {{- end }}
    {{- with hasKey .workload "topologySpreadConstraints" | ternary .workload.topologySpreadConstraints $values.topologySpreadConstraints }}
    topologySpreadConstraints:
      {{- range . }}
      - {{ set (deepCopy .) "labelSelector" (.labelSelector | default (dict "matchLabels" $selector)) | toJson }}
      {{- end }}
    {{- end }}
    containers:
      - name: aaa
        image: {{ required "Set image.repository to where you pushed the image." $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}
        imagePullPolicy: {{ $values.image.pullPolicy }}
        args:
          - serve
          - --config=/app/config/aaa.yaml
          - --host=0.0.0.0
          - --roles={{ join "," .roles }}
          {{- if $hasVolume }}
          - --data=/data/aaa
          {{- end }}
        env:
          {{- $secret := $values.secrets.token | default (include "aaa.name" .root) }}
          {{- /* A pod has the tokens of its roles alone. */}}
          {{- $keys := list "AAA_METRICS_TOKEN" }}
          {{- if has "ingest" .roles }}{{ $keys = append $keys "AAA_TOKEN" }}{{ end }}
          {{- $optional := list "AAA_REVIEW_TOKEN" "AAA_ADMIN_TOKEN" }}
          {{- if or (has "store" .roles) (has "ui" .roles) }}{{ $keys = concat $keys (list "AAA_READ_TOKEN") $optional }}{{ end }}
          {{- range $keys }}
          - name: {{ . }}
            valueFrom:
              secretKeyRef: { name: {{ $secret }}, key: {{ . }}, optional: {{ has . $optional }} }
          {{- end }}
        {{- with $values.secrets.env }}
        envFrom:
          {{- range . }}
          - secretRef: { name: {{ . }} }
          {{- end }}
        {{- end }}
        ports:
          - { name: http, containerPort: 4318 }
        startupProbe:
          httpGet: { path: /healthz, port: http }
          periodSeconds: 2
          # The first start after an upgrade rewrites the store, at about a minute for a million runs.
          failureThreshold: 900
        livenessProbe:
          httpGet: { path: /healthz, port: http }
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: { path: /readyz, port: http }
          timeoutSeconds: 5
        resources: {{ toJson .workload.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: { drop: [ALL] }
        volumeMounts:
          # Under /app, so that a metric module can import aaa-eval.
          - { name: config, mountPath: /app/config, readOnly: true }
          - { name: tmp, mountPath: /tmp }
          {{- if $values.secrets.tls }}
          - { name: tls, mountPath: /etc/aaa/tls, readOnly: true }
          {{- end }}
          {{- if $hasVolume }}
          - { name: data, mountPath: /data }
          {{- end }}
          {{- range $values.extraVolumeMounts }}
          - {{ toJson . }}
          {{- end }}
    volumes:
      - { name: config, configMap: { name: {{ include "aaa.name" .root }} } }
      - { name: tmp, emptyDir: { sizeLimit: 4Gi } }
      {{- with $values.secrets.tls }}
      - { name: tls, secret: { secretName: {{ . }} } }
      {{- end }}
      {{- range $values.extraVolumes }}
      - {{ toJson . }}
      {{- end }}
{{- end -}}
