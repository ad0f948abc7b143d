"""The shard, the learner and the deltas between them, with or without Kafka."""
