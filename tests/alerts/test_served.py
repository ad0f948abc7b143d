"""From events to a webhook, in a market that ends today and has an old entrant and a new bot."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.servers import Server, run, run_json, wait_for
from tradewind.simulate import Shift, simulate

DAYS = 70
KINDS = ["entrant", "data"]


@pytest.fixture
def market():
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    shifts = [Shift("entrant", day=55, brand=1), Shift("bot", day=DAYS - 2, brand=2, partner=3)]
    start = midnight - timedelta(days=DAYS - 1)
    return simulate(users=1_500, brands=16, days=DAYS, events=18_000, shifts=shifts, start=start)


def test_a_new_alert_reaches_the_webhook_and_can_be_dealt_with(tmp_path, market, receiver):
    market.events.write_parquet(file := tmp_path / "events.parquet")
    receiver.replies.append((503, {}))
    with Server(tmp_path / "data", webhooks__team__url=receiver.url) as server:
        here = "--data", server.data
        assert run("ingest", file, *here).returncode == 0
        wait_for(lambda: len(receiver.received) >= 2)
        old, new = server.get("/v1/alerts", kind=KINDS)["alerts"]
        wait_for(
            lambda: [json.loads(body)["id"] for _, body in receiver.received].count(new["id"]) == 2
        )
        assert (old["deliveries"], new["evidence"]["cause"]) == ([], "bot")

        report = "--out", tmp_path / "report.html", "--csv", tmp_path, "--since", new["time"]
        run_json("report", *report, *here)
        table = (tmp_path / "alerts.csv").read_text()
        assert new["id"] in table and old["id"] not in table

        run_json("acknowledge", new["id"], "--note", "Told the buyer", *here)
        run_json("mute", market.brand(1), "--days", 7, *here)
        run_json("watch", market.brand(1), *here)
        old, new = server.get("/v1/alerts", kind=KINDS)["alerts"]
        assert (old["muted"], new["note"], old["watch_lists"]) == (
            True,
            "Told the buyer",
            ["default"],
        )
        assert server.get("/v1/alerts", kind=KINDS, open=True) == {"alerts": []}

        server.delete("/v1/alerts/acknowledge", id=new["id"])
        shown = run("alerts", "--open", *here).stdout
        assert new["summary"] in shown
        assert old["id"] not in shown
        assert "HTTP 503" in server.output
        assert "s3cret" not in server.output
