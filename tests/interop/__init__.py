"""Scenarios run through unmodified RocketMQ clients. See docs/testing.md."""
