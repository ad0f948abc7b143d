"""How to reach the brokers: one set of options, which aiokafka and kafka-python both take."""

from __future__ import annotations

import ssl
from typing import Any

from tradewind.errors import InputError
from tradewind.settings import Settings


def servers(settings: Settings) -> list[str]:
    given = [server.strip() for server in (settings.kafka or "").split(",") if server.strip()]
    if not given:
        raise InputError("Name the brokers with --kafka HOST:PORT, or in TRADEWIND_KAFKA.")
    if any("/" in server or "@" in server for server in given):
        raise InputError("Write --kafka as HOST:PORT, with no scheme and no login in it.")
    return given


def client_options(settings: Settings) -> dict[str, Any]:
    """The result holds the password, so it must never be logged."""
    options: dict[str, Any] = {"bootstrap_servers": servers(settings), "client_id": "tradewind"}
    tls = settings.kafka_tls
    if tls is None:
        # A password travels in clear only when that is asked for.
        tls = bool(settings.kafka_username or settings.kafka_ca_file or settings.kafka_cert_file)
    protocol = "SSL" if tls else "PLAINTEXT"
    if tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_username:
        protocol = f"SASL_{protocol}"
        options["sasl_mechanism"] = settings.kafka_sasl
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = _password(settings)
    return options | {"security_protocol": protocol}


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
    except OSError as error:
        raise InputError(f"Cannot use kafka_ca_file {settings.kafka_ca_file}: {error}") from None
    if settings.kafka_cert_file:
        secret = settings.kafka_key_password
        try:
            context.load_cert_chain(
                settings.kafka_cert_file,
                settings.kafka_key_file,
                secret.get_secret_value() if secret else "",
            )
        except OSError as error:
            raise InputError(f"Cannot use kafka_cert_file with kafka_key_file: {error}") from None
    return context


def _password(settings: Settings) -> str:
    if settings.kafka_password:
        return settings.kafka_password.get_secret_value()
    if not settings.kafka_password_file:
        raise InputError("kafka_username needs TRADEWIND_KAFKA_PASSWORD or kafka_password_file.")
    try:
        return settings.kafka_password_file.read_text().rstrip("\r\n")
    except OSError as error:
        raise InputError(f"Cannot read kafka_password_file: {error}") from None
