"""Kafka mode: the shards, the replica and the learner of `runtime`, spread over processes.

    input topics ─► forwarder ─► shard topic ─► host ─► journal ─► every replica, and the leader
                                                 └─► scores           └─► models, alerts, brands

docs/kafka.md explains why each event takes effect once.
"""

from tradewind.cluster.service import open_cluster

__all__ = ["open_cluster"]
