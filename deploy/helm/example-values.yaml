# A secured cluster, the Prometheus Operator, commissioned bundles, and workers of their own for the suspension and vibration.
image:
  repository: registry.example.com/rail/wheeltapper

kafka:
  brokers: [kafka-0.example.com:9093, kafka-1.example.com:9093]
  tls:
    caSecret: kafka-ca
    clientSecret: wheeltapper-certificate
  sasl:
    mechanism: scram-sha-512
    username: wheeltapper
    passwordSecret: wheeltapper-kafka

registry:
  url: https://schemas.example.com
  username: wheeltapper
  passwordSecret: wheeltapper-registry

settings:
  session-timeout: 45s

topics:
  create: true

workers:
  pools:
    - { name: suspension, replicas: 4, topologies: [suspension] }
    - { name: vibration, replicas: 2, topologies: [vibration] }
    - { name: others, replicas: 2, topologies: [running-gear, brake, traction] }
  models:
    persistentVolumeClaim: { claimName: wheeltapper-bundles }

console:
  tokensSecret: wheeltapper-tokens

monitoring:
  podMonitors: true
  rules: true
  dashboards: true
  labels: { release: kube-prometheus-stack }
