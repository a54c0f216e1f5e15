# Kafka, a worker, Prometheus and Grafana, reachable from this machine only. See docs/compose.md.
name: hedgerow

x-hedgerow: &hedgerow
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true

services:
  kafka:
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    # One KAFKA_* variable makes the image drop its whole default configuration, so this is all of it.
    environment:
      CLUSTER_ID: aGVkZ2Vyb3ctY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,NETWORK://0.0.0.0:19092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,NETWORK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,NETWORK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: NETWORK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
      interval: 3s
      start_period: 2m
    restart: on-failure

  worker:
    <<: *hedgerow
    ports: ["127.0.0.1::9464"] # Any free port, so that --scale worker=N cannot clash.
    environment:
      HEDGEROW_BOOTSTRAP: kafka:19092
      HEDGEROW_PARTITIONS: ${HEDGEROW_PARTITIONS:-6}
      HEDGEROW_SHADOWS: ${HEDGEROW_SHADOWS-ftl;ftrl;omd;hedge}
      # Passed on from the shell; empty means the worker's own default.
      HEDGEROW_LEARNER: ${HEDGEROW_LEARNER:-}
      HEDGEROW_CLIENT: ${HEDGEROW_CLIENT:-}
      HEDGEROW_METRICS_STREAMS: ${HEDGEROW_METRICS_STREAMS:-}
    depends_on:
      kafka: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 5s
      start_period: 2m
    stop_grace_period: 30s
    restart: on-failure

  feed:
    <<: *hedgerow
    profiles: [demo]
    command: [publish, --scenario, leader-flipping, --stream, demo, --rate, "20"]
    environment:
      HEDGEROW_BOOTSTRAP: kafka:19092
    depends_on:
      worker: { condition: service_healthy } # The worker creates the topics.

  prometheus:
    image: prom/prometheus:v3.13.1
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: on-failure

  grafana:
    image: grafana/grafana:13.1.0
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
    environment:
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/hedgerow.json
      # Anyone may look, and nobody can sign in with the default admin password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    depends_on: [prometheus]
    restart: on-failure

volumes:
  kafka:
  prometheus:
