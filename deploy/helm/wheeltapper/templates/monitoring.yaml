{{- $name := include "wheeltapper.name" . }}
{{- $labels := merge (include "wheeltapper.labels" . | fromYaml) .Values.monitoring.labels | toYaml }}
{{- $unlinked := "The chart's files/ are symbolic links into deploy/. Use a clone that keeps them, or `helm package`." }}
{{- if .Values.monitoring.podMonitors }}
{{- range $component := ternary (list "worker" "console") (list "worker") .Values.console.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "wheeltapper.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      {{- if eq $component "console" }}
      authorization:
        credentials: { name: {{ quote $.Values.console.tokensSecret }}, key: prometheus-token }
      {{- end }}
      relabelings:
        - { targetLabel: job, replacement: wheeltapper-{{ $component }} }
        - { targetLabel: fleet, replacement: {{ quote $.Values.kafka.prefix }} }
        - { targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name] }
{{- end }}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  groups: {{- required $unlinked (.Files.Get "files/rules.yml" | fromYaml).groups | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.monitoring.dashboards }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboards
  labels:
    {{- $labels | nindent 4 }}
    grafana_dashboard: "1"
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  wheeltapper-{{ base $path }}: {{ $.Files.Get $path | fromJson | toJson | quote }}
  {{- else }}
  {{- fail $unlinked }}
  {{- end }}
{{- end }}
