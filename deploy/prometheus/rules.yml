groups:
  - name: tradewind
    rules:
      - alert: TradewindDown
        expr: up{job="tradewind"} == 0 or absent(up{job="tradewind"})
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A Tradewind process does not answer. Read its log."

      - alert: TradewindUnready
        expr: tradewind_kafka_ready == 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot answer. Its /readyz says why."

      - alert: TradewindShardUnowned
        expr: min by (job) (tradewind_kafka_shards_unowned) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Some users have no ready worker."

      - alert: TradewindStale
        expr: tradewind_kafka_freshness_seconds > 120
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} is over two minutes behind, or cannot reach Kafka."

      - alert: TradewindDataLost
        expr: >-
          increase(tradewind_kafka_lost_records_total[1h]) > 0
          or (tradewind_kafka_lost_records_total > 0 unless tradewind_kafka_lost_records_total offset 1h)
        labels: {severity: page}
        annotations:
          summary: "Retention deleted records before they were read. The log names the partition."

      - alert: TradewindCheckpointsFailing
        expr: increase(tradewind_kafka_checkpoint_failures_total[10m]) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "The shared folder cannot be written. Put it right before the internal topics' retention passes."

      - alert: TradewindRestarting
        expr: increase(tradewind_kafka_restarts_total[15m]) > 3
        labels: {severity: ticket}
        annotations:
          summary: "The stream of {{ $labels.instance }} keeps failing. Read its log."

      - alert: TradewindNoLearner
        expr: >-
          sum by (job) (tradewind_kafka_learner) == 0
          or min by (job) (tradewind_kafka_learner_silence_seconds) > 300
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "No learner is publishing. Lists still follow events, but models and alerts stand still."

      - alert: TradewindLearnerBehind
        expr: min by (job) (tradewind_kafka_learner_lag) > 1000000
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The learner is over a million events behind, so alerts come late."

      - alert: TradewindScoresBehind
        expr: tradewind_kafka_scores_owed > 10000
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Users become active faster than their lists are published. Add workers."

      - alert: TradewindRejects
        expr: >-
          sum by (job) (rate(tradewind_kafka_rejected_total[10m]))
          > 0.01 * sum by (job) (rate(tradewind_kafka_events_total[10m]))
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Over 1% of the input is rejected. The rejected topic gives the reasons."

      - alert: TradewindSlowReplies
        expr: >-
          histogram_quantile(0.99, sum by (job, le) (rate(tradewind_request_seconds_bucket{route=~".*recommendations"}[5m]))) > 0.25
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The slowest 1% of recommendations take over 250 ms."

      - alert: TradewindAccuracyFell
        expr: >-
          max by (job) (tradewind_accuracy) < 0.7 * max by (job) (tradewind_accuracy offset 1d)
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Live accuracy is 30% below yesterday's."
