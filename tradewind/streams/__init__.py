"""Events in and out: the schema, file readers, the log and Kafka."""
