# A whole deployment on one machine, with a simulated fleet, for trying things. docs/guides/deployment.md explains it.
#   deploy/compose/make-secrets.sh && docker compose -f deploy/compose/compose.yaml up --build
name: wheeltapper

x-wheeltapper: &wheeltapper
  image: wheeltapper:local
  # The name is nobody's on a public registry, so it must never be fetched from one.
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  restart: unless-stopped
  environment:
    WHEELTAPPER_BROKERS: kafka:9092
    WHEELTAPPER_REGISTRY: http://registry:8080/apis/ccompat/v6
    WHEELTAPPER_PREFIX: demo
  depends_on:
    topics: { condition: service_completed_successfully }

x-worker: &worker
  <<: *wheeltapper
  # Time for a last checkpoint.
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 15s
    start_period: 10m

services:
  # Neither keeps its data past `down`. This registry forgets its schemas even at a restart, so end with `down -v`.
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,OUTSIDE://:29092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: 'false'
    ports: ['127.0.0.1:9092:29092']
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, 'kafka:9092', --list]
      interval: 15s
      timeout: 20s
      start_period: 2m

  registry:
    image: apicurio/apicurio-registry-mem:2.3.1.Final
    ports: ['127.0.0.1:8081:8080']
    healthcheck:
      test: [CMD, bash, -c, ': </dev/tcp/127.0.0.1/8080']
      interval: 10s
      start_period: 2m

  topics:
    <<: *wheeltapper
    build: ../..
    command: [topics, create, --partitions=2, --retention=1d]
    restart: 'no'
    depends_on:
      kafka: { condition: service_healthy }
      registry: { condition: service_healthy }

  worker-1:
    <<: *worker
    command: [run, --name=worker-1, --host=0.0.0.0, --port=9464]

  worker-2:
    <<: *worker
    command: [run, --name=worker-2, --host=0.0.0.0, --port=9464]

  console:
    <<: *wheeltapper
    command:
      - serve
      - --host=0.0.0.0
      - --port=8480
      - --tokens=/run/secrets/tokens.yaml
      - --database=/var/lib/wheeltapper/console.db
    secrets: [tokens.yaml]
    volumes: [/var/lib/wheeltapper]
    ports: ['127.0.0.1:8480:8480']

  simulator:
    <<: *wheeltapper
    command:
      - simulate
      - --backlog=3h
      - --prefix=demo
      - --trains=3
      - --cars=2
      - --duration=7d
      - --fault=igbt-open,train=1,component=b.lower,at=10m
      - --fault=lateral-damper,train=2,at=140m
      - --fault=external-leak,train=3,at=150m
    restart: 'no'

  webhook:
    <<: *wheeltapper
    entrypoint: [node, /print-webhook.mjs]
    command: [0.0.0.0, '9099']
    volumes: ['./print-webhook.mjs:/print-webhook.mjs:ro']

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [prometheus-token]
    volumes: ['../prometheus:/etc/prometheus:ro']
    ports: ['127.0.0.1:9090:9090']

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    command: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager, --cluster.listen-address=]
    volumes: ['../alertmanager:/etc/alertmanager:ro']
    ports: ['127.0.0.1:9093:9093']

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
      # Nothing is reported or downloaded.
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      GF_ANALYTICS_CHECK_FOR_UPDATES: 'false'
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: 'false'
      GF_NEWS_NEWS_FEED_ENABLED: 'false'
      GF_PLUGINS_PREINSTALL_DISABLED: 'true'
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: 'true'
      GF_SECURITY_DISABLE_GRAVATAR: 'true'
    secrets: [grafana-password]
    volumes:
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ['127.0.0.1:3000:3000']

secrets:
  tokens.yaml: { file: secrets/tokens.yaml }
  prometheus-token: { file: secrets/prometheus-token }
  grafana-password: { file: secrets/grafana-password }
