"""Prints each user's list as Tradewind publishes it, from a cluster with TLS and SCRAM.

It needs only kafka-python, and the variables that docs/kafka.md sets for a secured cluster.
"""

import json
import os
from pathlib import Path

from kafka import KafkaConsumer


def main() -> None:
    env = os.environ
    scores = KafkaConsumer(
        f"{env.get('TRADEWIND_KAFKA_PREFIX', 'tradewind')}.scores",
        bootstrap_servers=env["TRADEWIND_KAFKA"].split(","),
        security_protocol="SASL_SSL",
        ssl_cafile=env.get("TRADEWIND_KAFKA_CA_FILE"),
        sasl_mechanism="SCRAM-SHA-512",
        sasl_plain_username=env["TRADEWIND_KAFKA_USERNAME"],
        sasl_plain_password=Path(env["TRADEWIND_KAFKA_PASSWORD_FILE"]).read_text().strip(),
        auto_offset_reset="earliest",
    )
    for record in scores:
        user = record.key.decode()
        if record.value is None:
            print(f"{user!r} was erased: delete your copy of their list", flush=True)
        else:
            items = [entry["item"] for entry in json.loads(record.value)["items"]]
            print(f"{user!r}: {items}", flush=True)


if __name__ == "__main__":
    main()
