"""Tries a connection step by step, to name what fails: address, TLS, login, topic or right."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Iterator
from typing import Any, NamedTuple

import aiokafka.errors
from kafka import KafkaAdminClient, errors

from tradewind.settings import Settings
from tradewind.streams.kafka.security import client_options
from tradewind.streams.kafka.topics import SPECS, Topics, admin_client, describe, groups

TIMEOUT = 5


class Finding(NamedTuple):
    step: str  # address, tls, login, topic or right
    subject: str
    ok: bool
    detail: str


def check(settings: Settings) -> Iterator[Finding]:
    """Changes nothing on the brokers. Stops where a failure would hide all that follows."""
    options, reached = client_options(settings), False
    for server in options["bootstrap_servers"]:
        yield from (found := list(_reach(server, options)))
        reached |= all(finding.ok for finding in found)
    if not reached:
        return
    account = settings.kafka_username or "no user name"
    try:
        with admin_client(settings) as admin:
            yield Finding("login", account, True, "accepted")
            for broker in admin.describe_cluster()["brokers"]:
                server = f"{broker['host']}:{broker['port']}"
                if server not in options["bootstrap_servers"]:
                    found = list(_reach(server, options))
                    yield from (f._replace(subject=f"{server} (advertised)") for f in found)
                    if not all(finding.ok for finding in found):
                        return
            yield from _topics(admin, settings)
            yield from _groups(admin, settings)
    except errors.KafkaError as error:
        yield _refusal(error, account, options)


def explain(error: BaseException, settings: Settings) -> str | None:
    """A sentence for a client's error, which seldom names its own cause."""
    if not isinstance(error, errors.KafkaError | aiokafka.errors.KafkaError):
        return None
    fault = next((finding for finding in check(settings) if not finding.ok), None)
    return f"Kafka, {fault.step} {fault.subject}: {fault.detail}." if fault else f"Kafka: {error}."


def _reach(server: str, options: dict[str, Any]) -> Iterator[Finding]:
    host, _, port = server.rpartition(":") if ":" in server else (server, "", "9092")
    host = host.strip("[]")
    try:
        connection = socket.create_connection((host, int(port)), TIMEOUT)
    except (OSError, ValueError, OverflowError) as error:
        yield Finding("address", server, False, f"cannot connect ({error})")
        return
    with connection:
        yield Finding("address", server, True, "reachable")
        if context := options.get("ssl_context"):
            try:
                with context.wrap_socket(connection, server_hostname=host) as secured:
                    yield Finding("tls", server, True, secured.version())
            except ssl.SSLCertVerificationError as error:
                advice = "name its authority in kafka_ca_file, and use the name that it is for"
                detail = f"the certificate is not trusted ({error.verify_message}): {advice}"
                yield Finding("tls", server, False, detail)
            except OSError as error:
                detail = f"no handshake ({error}): if this port has no TLS, set kafka_tls = false"
                yield Finding("tls", server, False, detail)


def _refusal(error: Exception, account: str, options: dict[str, Any]) -> Finding:
    if "sasl_mechanism" in options:
        mechanism = options["sasl_mechanism"]
        detail = f"refused with {mechanism}: check the user name, the password and kafka_sasl"
        return Finding("login", account, False, f"{detail} ({type(error).__name__})")
    if "ssl_context" in options:
        detail = "the broker hung up: it wants kafka_username, or a kafka_cert_file that it trusts"
        return Finding("login", account, False, detail)
    detail = "no Kafka answers in plain text: set kafka_tls = true, or a login if it wants one"
    return Finding("tls", ", ".join(options["bootstrap_servers"]), False, detail)


def _topics(admin: KafkaAdminClient, settings: Settings) -> Iterator[Finding]:
    names = Topics.of(settings)._asdict()
    found = describe(admin, names.values())
    may_create = "CREATE" in (admin.describe_cluster().get("authorized_operations") or ())
    for kind, name in names.items():
        spec, topic = SPECS[kind], found[name]
        rights, count = topic.get("authorized_operations"), len(topic["partitions"])
        if topic["error_code"] == errors.TopicAuthorizationFailedError.errno:
            yield Finding("right", name, False, f"needs {' and '.join(spec.rights)}")
            continue
        if not count and (may_create or "CREATE" in (rights or ())):
            yield Finding("topic", name, True, "missing; `serve` will make it")
        elif not count:
            shape = [f"partitions={settings.shards if spec.sharded else 1}"]
            shape += [f"{key}={value}" for key, value in spec.config.items()]
            detail = f"missing, and this account may not create it: make it with {' '.join(shape)}"
            yield Finding("topic", name, False, detail)
        elif kind == "journal" and count != 1:
            yield Finding("topic", name, False, f"has {count} partitions, and must have one")
        else:
            yield Finding("topic", name, True, f"{count} partition{'s' * (count > 1)}")
        if rights and (lacking := [right for right in spec.rights if right not in rights]):
            yield Finding("right", name, False, f"needs {' and '.join(lacking)}")


def _groups(admin: KafkaAdminClient, settings: Settings) -> Iterator[Finding]:
    for name in groups(settings):
        try:
            group = admin.describe_groups([name], include_authorized_operations=True)[name]
            rights = group["authorized_operations"]
            allowed = "READ" in rights if rights else "Authorization" not in (group["error"] or "")
        except errors.GroupAuthorizationFailedError:
            allowed = False
        except errors.CoordinatorNotAvailableError:  # no group has ever used this cluster
            allowed = True
        yield Finding("right", f"group {name}", allowed, "allowed" if allowed else "needs READ")
