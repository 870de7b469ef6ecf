image:
  # Required. No image is published: build the Dockerfile and push it to your own registry.
  repository: ""
  # The chart's appVersion unless given.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Secrets are never values. Each is the name of a Secret that you made, which is mounted as files.
kafka:
  # Required, as host:port.
  brokers: []
  # Of topics, groups and transactional ids. It is also the `fleet` label of the metrics.
  prefix: wheeltapper
  tls:
    enabled: false
    # With the key ca.crt, for a private CA. Either Secret turns TLS on.
    caSecret: ""
    # With the keys tls.crt and tls.key, for mutual TLS.
    clientSecret: ""
  sasl:
    # scram-sha-512, scram-sha-256, plain or oauthbearer.
    mechanism: ""
    username: ""
    # With the key password.
    passwordSecret: ""

registry:
  # Without one, records use Avro's single-object encoding.
  url: ""
  username: ""
  # With the key password.
  passwordSecret: ""
  # With the key token, for a bearer token in place of those two.
  tokenSecret: ""

# More of wheeltapper.yaml: any option by its flag's name, and each topology's own options under its name.
settings: {}

# Further volumes and mounts for every pod, for files that `settings` names.
extraVolumes: []
extraVolumeMounts: []

topics:
  # Runs `topics create` before each install and upgrade. Leave it off where others create the topics.
  create: false
  partitions: 12

workers:
  # A StatefulSet for each. No topologies means all of them.
  pools:
    - name: all
      replicas: 2
      topologies: []
  # A volume that holds your bundles, such as {persistentVolumeClaim: {claimName: bundles}}. Otherwise the shipped ones.
  models: {}
  # A worker computes on one thread, so add replicas rather than cores.
  resources:
    requests: { cpu: "1", memory: 512Mi }
    limits: { memory: 2Gi }

console:
  enabled: true
  # Required. With the key tokens.yaml, and for the PodMonitor also prometheus-token: one of that file's tokens.
  tokensSecret: ""
  persistence:
    # Without it, each new pod fills its database from the topics again.
    enabled: true
    size: 10Gi
    storageClass: ""
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }

monitoring:
  # These two need the Prometheus Operator.
  podMonitors: false
  rules: false
  # A ConfigMap labelled grafana_dashboard, for Grafana's sidecar.
  dashboards: false
  # Whatever your Prometheus selects monitors and rules by.
  labels: {}

serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
# Set the three ids to null where the cluster assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
