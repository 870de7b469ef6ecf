{{/* Short enough that a pool's name and a StatefulSet's revision hash still fit in a label. */}}
{{- define "wheeltapper.name" -}}
{{- $name := ternary .Release.Name (printf "%s-wheeltapper" .Release.Name) (contains "wheeltapper" .Release.Name) -}}
{{- if gt (len $name) 32 -}}
{{ $name | trunc 25 | trimSuffix "-" }}-{{ $name | sha256sum | trunc 6 }}
{{- else -}}
{{ $name }}
{{- end -}}
{{- end }}

{{- define "wheeltapper.selector" -}}
app.kubernetes.io/name: wheeltapper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "wheeltapper.labels" -}}
{{ include "wheeltapper.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Each secret file: the option that names it, its Secret and its key. */}}
{{- define "wheeltapper.secretFiles" -}}
{{- with .Values.kafka.tls.caSecret }}
tls-ca: { secret: {{ quote . }}, key: ca.crt }
{{- end }}
{{- with .Values.kafka.tls.clientSecret }}
tls-cert: { secret: {{ quote . }}, key: tls.crt }
tls-key: { secret: {{ quote . }}, key: tls.key }
{{- end }}
{{- with .Values.kafka.sasl.passwordSecret }}
sasl-password-file: { secret: {{ quote . }}, key: password }
{{- end }}
{{- with .Values.registry.tokenSecret }}
registry-token-file: { secret: {{ quote . }}, key: token }
{{- end }}
{{- with .Values.registry.passwordSecret }}
registry-password-file: { secret: {{ quote . }}, key: password }
{{- end }}
{{- end }}

{{/* wheeltapper.yaml */}}
{{- define "wheeltapper.settings" -}}
{{- $kafka := .Values.kafka -}}
{{- $settings := dict "brokers" (join "," $kafka.brokers | required "Set kafka.brokers.") "prefix" $kafka.prefix -}}
{{- $optional := dict "sasl" $kafka.sasl.mechanism "sasl-username" $kafka.sasl.username "registry" .Values.registry.url "registry-username" .Values.registry.username -}}
{{- $_ := set $optional "tls" (not (empty (or $kafka.tls.enabled $kafka.tls.caSecret $kafka.tls.clientSecret))) -}}
{{- range $option, $value := $optional }}{{ if $value }}{{ $_ := set $settings $option $value }}{{ end }}{{ end -}}
{{- range $option, $_ := include "wheeltapper.secretFiles" . | fromYaml -}}
{{- $_ := set $settings $option (printf "/run/secrets/kafka/%s" $option) -}}
{{- end -}}
{{- toYaml (merge $settings .Values.settings) -}}
{{- end }}

{{/* The settings travel in an annotation: a change restarts the pods, and a hook needs nothing installed before it. */}}
{{- define "wheeltapper.podAnnotations" -}}
{{ toYaml (merge (dict "wheeltapper/settings" (include "wheeltapper.settings" .)) .Values.podAnnotations) }}
{{- end }}

{{- define "wheeltapper.pod" -}}
# A Service named wheeltapper would otherwise set WHEELTAPPER_PORT, which is one of the options.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
  - name: {{ quote . }}
{{- end }}
{{- end }}
{{- range $field, $value := pick .Values "serviceAccountName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ toYaml (dict $field $value) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "wheeltapper.container" -}}
image: "{{ required "Set image.repository to where you pushed the image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
workingDir: /etc/wheeltapper
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Only readiness waits for a restore or for Kafka, so neither gets a pod killed, however long it takes. */}}
{{- define "wheeltapper.probes" -}}
startupProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: { path: /readyz, port: http }
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{- define "wheeltapper.mounts" -}}
- { name: settings, mountPath: /etc/wheeltapper, readOnly: true }
- { name: tmp, mountPath: /tmp }
{{- if include "wheeltapper.secretFiles" . }}
- { name: kafka, mountPath: /run/secrets/kafka, readOnly: true }
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "wheeltapper.volumes" -}}
- name: settings
  downwardAPI:
    items:
      - path: wheeltapper.yaml
        fieldRef: { fieldPath: "metadata.annotations['wheeltapper/settings']" }
- { name: tmp, emptyDir: {} }
{{- with include "wheeltapper.secretFiles" . | fromYaml }}
- name: kafka
  projected:
    defaultMode: 288 # 0440
    sources:
    {{- range $option, $file := . }}
      - secret:
          name: {{ quote $file.secret }}
          items: [{ key: {{ $file.key }}, path: {{ $option }} }]
    {{- end }}
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
