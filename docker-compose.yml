# A trial on one machine: Kafka, a learner, two workers, a simulated feed, Prometheus and Grafana.
#
#   export TRADEWIND_API_KEY=$(openssl rand -hex 24)
#   docker compose up --build

x-tradewind: &tradewind
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment:
    TRADEWIND_KAFKA: kafka:9092
    TRADEWIND_API_KEY: ${TRADEWIND_API_KEY:?Set TRADEWIND_API_KEY to a secret of your own}
  volumes: ["shared:/data"]
  depends_on:
    kafka:
      condition: service_healthy
  stop_grace_period: 1m
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.0.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092
      interval: 10s
      timeout: 20s
      retries: 12

  learner:
    <<: *tradewind
    command: [tradewind, serve, --role, learner]

  worker-1:
    <<: *tradewind
    command: [tradewind, serve, --role, worker]
    ports: ["127.0.0.1:8000:8000"]

  worker-2:
    <<: *tradewind
    command: [tradewind, serve, --role, worker]
    ports: ["127.0.0.1:8001:8000"]

  feed:
    <<: *tradewind
    command: [python, deploy/feed.py]
    volumes: []

  prometheus:
    image: prom/prometheus:v3.5.0
    environment:
      KEY: ${TRADEWIND_API_KEY}
    entrypoint: [sh, -c]
    command:
      - >-
        umask 077 && printenv KEY > /tmp/api.key &&
        exec prometheus --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${TRADEWIND_API_KEY}
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/tradewind.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/tradewind.yml:ro
      - ./deploy/grafana/tradewind.json:/etc/tradewind/tradewind.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  kafka:
  shared:
