"""Kafka mode on a real broker, with simulated streams: python -m benchmarks.kafka"""
