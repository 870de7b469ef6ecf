{{- if .Values.console.enabled }}
{{- $name := printf "%s-console" (include "wheeltapper.name" .) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "wheeltapper.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "wheeltapper.selector" . | nindent 4 }}
    app.kubernetes.io/component: console
  ports:
    - { name: http, port: 8480, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "wheeltapper.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "wheeltapper.selector" . | nindent 6 }}
      app.kubernetes.io/component: console
  template:
    metadata:
      labels:
        {{- include "wheeltapper.labels" . | nindent 8 }}
        app.kubernetes.io/component: console
      annotations: {{- include "wheeltapper.podAnnotations" . | nindent 8 }}
    spec:
      {{- include "wheeltapper.pod" . | nindent 6 }}
      containers:
        - name: console
          {{- include "wheeltapper.container" . | nindent 10 }}
          args:
            - serve
            - --host=*
            - --port=8480
            - --tokens=/run/secrets/console/tokens.yaml
            - --database=/var/lib/wheeltapper/console.db
          ports:
            - { name: http, containerPort: 8480 }
          {{- include "wheeltapper.probes" . | nindent 10 }}
          resources: {{- toYaml .Values.console.resources | nindent 12 }}
          volumeMounts:
            {{- include "wheeltapper.mounts" . | nindent 12 }}
            - { name: tokens, mountPath: /run/secrets/console, readOnly: true }
            - { name: database, mountPath: /var/lib/wheeltapper }
      volumes:
        {{- include "wheeltapper.volumes" . | nindent 8 }}
        - name: tokens
          secret:
            secretName: {{ required "Set console.tokensSecret: off loopback, the console needs tokens." .Values.console.tokensSecret | quote }}
            defaultMode: 288 # 0440
            items: [{ key: tokens.yaml, path: tokens.yaml }]
  {{- with .Values.console.persistence }}
  {{- if not .enabled }}
        - { name: database, emptyDir: {} }
  {{- else }}
  volumeClaimTemplates:
    - metadata:
        name: database
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ quote .size }} }
  {{- end }}
  {{- end }}
{{- end }}
