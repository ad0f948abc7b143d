"""A locked-down broker: TLS, logins, ACLs, and an account that cannot create topics."""

import logging
import subprocess
import sys

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
)

from benchmarks.deployment import until
from examples import read_scores
from tradewind.errors import InputError, UnavailableError
from tradewind.graph.batch import WEIGHTS
from tradewind.streams.kafka.broker import HOST, USER, free_port
from tradewind.streams.kafka.check import check
from tradewind.streams.kafka.send import open_sender
from tradewind.streams.kafka.topics import SPECS, admin_client, ensure_topics, groups

EVENT = {"user": "ann", "type": "view", "item": "tea"}


def grant(shop, rights):
    acls = [
        ACL(f"User:{USER}", "*", ACLOperation[right], ACLPermissionType.ALLOW, ResourcePattern(*on))
        for right, *on in rights
    ]
    with admin_client(shop.settings()) as admin:
        assert not admin.create_acls(acls)["failed"]


def least_rights(shop):
    rights = [("READ", ResourceType.GROUP, name) for name in groups(shop.settings())]
    for kind, spec in SPECS.items():
        rights += [(right, ResourceType.TOPIC, f"{shop.prefix}.{kind}") for right in spec.rights]
    return rights


def faults(settings):
    return [finding for finding in check(settings) if not finding.ok]


@pytest.mark.parametrize("way", ["SCRAM-SHA-512", "PLAIN", "mutual TLS"])
def test_it_runs_on_the_documented_rights_alone_and_logs_no_password(broker, shop, way, caplog):
    caplog.set_level(logging.INFO)
    access = broker.mutual_tls if way == "mutual TLS" else broker.login | {"kafka_sasl": way}
    ensure_topics(shop.settings())
    grant(shop, least_rights(shop))
    until(lambda: not faults(shop.settings(**access)))
    service = shop.start(**access)
    shop.topic("events").write([EVENT | {"user": "ann@example.com"}, b"?"])
    until(lambda: shop.topic("scores").latest() and shop.topic("rejected").latest())
    service.forget("Ann@example.com")
    until(lambda: service.meter.leading and not shop.topic("scores").latest()["ann@example.com"])
    assert service.meter.restarts == 0
    with open(broker.login["kafka_password_file"]) as file:  # noqa: PTH123
        assert file.read() not in caplog.text


def test_the_example_reader_prints_lists_and_erasures(broker, shop, tmp_path):
    ensure_topics(shop.settings())
    grant(shop, [("READ", ResourceType.TOPIC, f"{shop.prefix}.scores")])
    service = shop.start()
    given = broker.login | {"kafka_prefix": shop.prefix}
    env = {f"TRADEWIND_{name.upper()}": str(value) for name, value in given.items()}
    printed = tmp_path / "printed"
    with printed.open("w") as out:
        reader = subprocess.Popen([sys.executable, read_scores.__file__], env=env, stdout=out)
    try:
        shop.topic("events").write([EVENT])
        until(lambda: "'ann': ['tea']" in printed.read_text())
        service.forget("ann")
        until(lambda: "'ann' was erased" in printed.read_text())
    finally:
        reader.kill()
        reader.wait()


def test_check_names_each_missing_topic_and_right_and_serve_says_the_same(broker, shop):
    settings, scores = shop.settings(**broker.login), f"{shop.prefix}.scores"
    ensure_topics(shop.settings(), SPECS.keys() - {"alerts"})
    withheld = [("WRITE", ResourceType.TOPIC, scores), least_rights(shop)[0]]
    grant(shop, [right for right in least_rights(shop) if right not in withheld])
    expected = [
        ("right", scores),
        ("topic", f"{shop.prefix}.alerts"),
        ("right", f"group {shop.prefix}.workers"),
    ]
    until(lambda: [f[:2] for f in faults(settings)] == expected, explain=lambda: faults(settings))
    service = shop.start(ready=False, **broker.login)
    until(lambda: "alerts is missing, and this account may not create it" in service.why_unready())
    with pytest.raises(UnavailableError, match="WRITE"), open_sender(settings, WEIGHTS) as sender:
        sender.events([EVENT])


@pytest.mark.parametrize(
    ("step", "change"),
    [
        ("address", lambda broker: {"kafka": f"{HOST}:{free_port()}"}),
        ("tls", lambda broker: broker.login | {"kafka_ca_file": None}),
        ("tls", lambda broker: {"kafka": broker.login["kafka"]}),
        ("login", lambda broker: broker.login | {"kafka_password": "not-the-password"}),
        ("login", lambda broker: broker.mutual_tls | {"kafka_cert_file": None}),
    ],
)
def test_check_names_the_step_that_fails(broker, shop, step, change):
    (fault,) = faults(shop.settings(**change(broker)))
    assert fault.step == step
    assert "not-the-password" not in fault.detail


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kafka": "sasl://me:hunter2@127.0.0.1:9092"}, "HOST:PORT"),
        ({"kafka_username": "me"}, "TRADEWIND_KAFKA_PASSWORD"),
        ({"kafka_ca_file": "missing.pem"}, "kafka_ca_file"),
        ({"kafka_topics": {"evnts": "x"}}, "evnts"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_at_once(shop, change, message):
    with pytest.raises(InputError, match=message) as refusal:
        shop.start(**change)
    assert "hunter2" not in str(refusal.value)


def test_a_service_whose_broker_is_away_names_the_address_and_refuses_writes(shop):
    address = f"{HOST}:{free_port()}"
    service = shop.start(ready=False, kafka=address)
    until(lambda: f"address {address}: cannot connect" in service.why_unready())
    with pytest.raises(UnavailableError, match="cannot connect"):
        service.ingest([EVENT])
