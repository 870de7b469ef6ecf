{{- $name := include "wheeltapper.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-worker
  labels: {{- include "wheeltapper.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A worker that is restoring has metrics worth scraping.
  publishNotReadyAddresses: true
  selector:
    {{- include "wheeltapper.selector" . | nindent 4 }}
    app.kubernetes.io/component: worker
  ports:
    - { name: http, port: 9464, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-worker
  labels: {{- include "wheeltapper.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # While Kafka is down no worker is ready, which must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "wheeltapper.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
{{- range $pool := .Values.workers.pools }}
{{- with $ }}
---
# A StatefulSet for its names alone: after a crash, a worker that returns under its name fences its former self and
# gets its partitions back at once. Its state is in Kafka.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-worker-{{ $pool.name }}
  labels: {{- include "wheeltapper.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-worker
  replicas: {{ $pool.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "wheeltapper.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
      wheeltapper/pool: {{ quote $pool.name }}
  template:
    metadata:
      labels:
        {{- include "wheeltapper.labels" . | nindent 8 }}
        app.kubernetes.io/component: worker
        wheeltapper/pool: {{ quote $pool.name }}
      annotations: {{- include "wheeltapper.podAnnotations" . | nindent 8 }}
    spec:
      {{- include "wheeltapper.pod" . | nindent 6 }}
      # Time for a last checkpoint.
      terminationGracePeriodSeconds: 60
      containers:
        - name: worker
          {{- include "wheeltapper.container" . | nindent 10 }}
          args:
            - run
            {{- range $pool.topologies }}
            - {{ . }}
            {{- end }}
            - --host=*
            - --port=9464
            {{- if .Values.workers.models }}
            - --models=/models
            {{- end }}
          env:
            - name: WHEELTAPPER_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          ports:
            - { name: http, containerPort: 9464 }
          {{- include "wheeltapper.probes" . | nindent 10 }}
          resources: {{- toYaml ($pool.resources | default .Values.workers.resources) | nindent 12 }}
          volumeMounts:
            {{- include "wheeltapper.mounts" . | nindent 12 }}
            {{- if .Values.workers.models }}
            - { name: models, mountPath: /models, readOnly: true }
            {{- end }}
      volumes:
        {{- include "wheeltapper.volumes" . | nindent 8 }}
        {{- with .Values.workers.models }}
        - name: models
          {{- toYaml . | nindent 10 }}
        {{- end }}
{{- end }}
{{- end }}
