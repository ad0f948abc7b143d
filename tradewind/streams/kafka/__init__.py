"""Kafka as a transport: connections, topics and records. It knows no model."""
