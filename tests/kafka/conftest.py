import json
import os
import re
import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.deployment import Topic, until
from tradewind.cluster import open_cluster
from tradewind.settings import Settings
from tradewind.streams.kafka.broker import Broker, why_no_broker


def need(reason):
    """A missing tool skips the test, except in CI."""
    if reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(name="need")
def need_fixture():
    return need


@pytest.fixture(scope="session")
def schemas():
    """The JSON Schemas that the manual gives, by topic."""
    manual = (Path(__file__).parents[2] / "docs/kafka.md").read_text()
    blocks = map(json.loads, re.findall(r"```json\n(.*?)```", manual, re.DOTALL))
    return {block["title"]: block for block in blocks if "title" in block}


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    need(why_no_broker())
    with Broker(tmp_path_factory.mktemp("broker"), secure=True) as running:
        yield running


class Shop:
    """A deployment of its own on the shared broker, whose processes are threads of the test."""

    def __init__(self, broker, folder):
        self.prefix, self.folder = f"t{secrets.token_hex(4)}", folder
        self._usual = {"kafka": broker.address, "kafka_prefix": self.prefix, "data": folder}
        self._running, self._topics = {}, {}

    def settings(self, **changes):
        return Settings(**self._usual | {"kafka_session_seconds": 6, "shards": 3} | changes)

    def start(self, ready=True, **changes):
        stack = ExitStack()
        settings = self.settings(port=secrets.randbelow(60_000) + 1, **changes)
        service = stack.enter_context(open_cluster(settings))
        self._running[service] = stack
        if ready:
            until(lambda: service.why_unready() is None, explain=service.why_unready)
        return service

    def stop(self, service):
        self._running.pop(service).close()

    def owner(self, user):
        """The running service that holds the user."""
        return until(lambda: next((s for s in self._running if not s.owner_address(user)), None))

    def topic(self, kind):
        if kind not in self._topics:
            self._topics[kind] = Topic(self.settings(), kind)
        return self._topics[kind]

    def close(self):
        for service in list(self._running):
            self.stop(service)
        for topic in self._topics.values():
            topic.close()


@pytest.fixture
def shop(broker, tmp_path):
    shop = Shop(broker, tmp_path / "data")
    yield shop
    shop.close()


@pytest.fixture(scope="module")
def shared_shop(broker, tmp_path_factory):
    shop = Shop(broker, tmp_path_factory.mktemp("shop"))
    yield shop
    shop.close()
