"""Commands for Kafka: publish files, test a connection, and run a broker to try things on."""

from __future__ import annotations

import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from typer import Exit, Option

from tradewind.cli import flags, output
from tradewind.cli.flags import Files, Flags, Json
from tradewind.cli.import_reports import Report, as_report, print_reports

Kafka = Annotated[str | None, Option(metavar="HOST:PORT", help="The brokers, separated by commas.")]


@flags.reading
def send(
    files: Files,
    reading: Flags,
    kafka: Kafka = None,
    kind: Annotated[
        Literal["events", "items", "users"], Option(help="What the files hold.")
    ] = "events",
    batch: Annotated[int, Option(min=1, max=1_000, help="Events in each record.")] = 1,
    as_json: Json = False,
) -> None:
    """Publish files to Kafka. Sending one again within a week adds nothing."""
    from tradewind.graph.batch import WEIGHTS
    from tradewind.settings import load_settings
    from tradewind.streams.kafka.send import open_sender
    from tradewind.streams.options import ReadOptions

    options = ReadOptions(**reading)
    with open_sender(load_settings(kafka=kafka), WEIGHTS) as sender:

        def publish(file: Path) -> Report:
            with output.progress(f"Sending {file.name}") as advance:
                if kind == "events":
                    report = sender.events(file, options, batch, advance)
                else:
                    report = sender.table(file, "item" if kind == "items" else "user", options)
            return as_report(file, report)

        print_reports(map(publish, files), as_json)


def check(kafka: Kafka = None, as_json: Json = False) -> None:
    """Test the connection to Kafka, and name what fails: address, TLS, login, topic or right."""
    from tradewind.settings import load_settings
    from tradewind.streams.kafka.check import check as run_checks

    findings = list(run_checks(load_settings(kafka=kafka)))
    passed = all(finding.ok for finding in findings)
    if as_json:
        output.print_json({"ok": passed, "findings": [finding._asdict() for finding in findings]})
    else:
        rows = (("ok" if f.ok else "FAILED", f.step, f.subject, f.detail) for f in findings)
        output.table(["Result", "Step", "Of", "Detail"], rows)
    if not passed:
        raise Exit(1)


def broker(
    port: Annotated[int, Option(min=0, max=65_535, help="0 picks a free one.")] = 9092,
) -> None:
    """Run a throw-away Apache Kafka broker on this machine alone. Needs Java 17 and Maven."""
    from tradewind.streams.kafka.broker import Broker

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    output.say("Starting. The first start fetches Kafka, about 40 MB.")
    with (
        suppress(KeyboardInterrupt),
        TemporaryDirectory(prefix="tradewind-broker-") as folder,
        Broker(Path(folder), port) as running,
    ):
        output.say(f"Kafka is on {running.address}. Ctrl-C stops it and deletes its data.", "bold")
        running.wait()
