"""The topics of alerts, brands and rejects. docs/kafka.md gives their schemas."""

from __future__ import annotations

import msgspec
from aiokafka import TopicPartition
from xxhash import xxh3_64_intdigest

from tradewind.cluster.site import Site
from tradewind.market.subjects import Subjects
from tradewind.market.view import MarketView
from tradewind.runtime.replica import Replica

BRAND_FIELDS = ("brand", "name", "category", "customers", "neighbours", "embedding")

Fault = tuple[TopicPartition, int, str]  # where a record is, and why it was rejected


class MarketTopics:
    """Publishes what is new in each view of the market."""

    def __init__(self, site: Site, replica: Replica) -> None:
        self._site, self._replica = site, replica
        self.alerts: list[str] = []  # the ids of those in the topic
        self._brands: dict[str, int] = {}  # a hash of each brand's last record

    def publish_alerts(self, view: MarketView) -> bool:
        """Says if any was new."""
        sent, alerts = set(self.alerts), view.alerts()
        records = [(a.id.encode(), msgspec.json.encode(a)) for a in alerts if a.id not in sent]
        self._site.wire.publish(self._site.topics.alerts, records)
        self.alerts = [alert.id for alert in alerts]
        return bool(records)

    def publish_brands(self, view: MarketView) -> None:
        subjects = Subjects(self._replica.catalogue, self._replica.market_options.level)
        records = []
        for brand in list(subjects.vocabulary.names):
            if (profile := view.brand(brand)) and profile.neighbours:
                fields = {name: getattr(profile, name) for name in BRAND_FIELDS}
                fields |= {"cluster": profile.submarket, "cluster_name": profile.submarket_name}
                value = msgspec.json.encode(fields)
                if self._brands.get(brand) != (digest := xxh3_64_intdigest(value)):
                    self._brands[brand] = digest
                    records.append((brand.encode(), value))
        self._site.wire.publish(self._site.topics.brands, records)


def reject(site: Site, faults: list[Fault]) -> None:
    records = []
    for (topic, partition), offset, reason in dict.fromkeys(faults):
        notice = {"topic": topic, "partition": partition, "offset": offset, "reason": reason}
        records.append((f"{topic}:{partition}:{offset}".encode(), msgspec.json.encode(notice)))
    site.wire.publish(site.topics.rejected, records)
    site.meter.rejected += len(faults)
