{{- if .Values.topics.create }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "wheeltapper.name" . }}-topics
  labels: {{- include "wheeltapper.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "wheeltapper.labels" . | nindent 8 }}
        app.kubernetes.io/component: topics
      annotations: {{- include "wheeltapper.podAnnotations" . | nindent 8 }}
    spec:
      {{- include "wheeltapper.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: topics
          {{- include "wheeltapper.container" . | nindent 10 }}
          args: [topics, create, --partitions={{ .Values.topics.partitions }}]
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          volumeMounts: {{- include "wheeltapper.mounts" . | nindent 12 }}
      volumes: {{- include "wheeltapper.volumes" . | nindent 8 }}
{{- end }}
