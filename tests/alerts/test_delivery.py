import hmac
import json
from datetime import UTC, datetime

import pytest

from tradewind.errors import InputError
from tradewind.market.delivery import Courier
from tradewind.market.desk import Desk
from tradewind.market.results import Alert
from tradewind.settings import Webhook, load_settings
from tradewind.store.folder import Folder

DAY = 86_400


class Office:
    """A folder, a receiver and a clock. Every round is served by a newly started courier."""

    def __init__(self, path, receiver):
        self.folder, self.desk, self.receiver = Folder(path), Desk(path), receiver
        self.now = datetime.now(UTC).timestamp()

    def alert(self, id_, *brands, kind="convergence", age=0, summary="A moved toward B."):
        time = datetime.fromtimestamp(self.now - age, UTC)
        return Alert(id_, kind, time, list(brands), summary, {"arrivals": 40})

    def deliver(self, *alerts, after=0, **webhook):
        """The ids of the alerts that were posted."""
        self.now += after
        before = len(self.receiver.received)
        hook = Webhook(url=self.receiver.url, **webhook)
        courier = Courier("team", hook, self.folder, lambda: self.now)
        while courier.step(alerts):
            pass
        return [headers["Tradewind-Alert"] for headers, _ in self.receiver.received[before:]]


@pytest.fixture
def office(tmp_path, receiver):
    return Office(tmp_path, receiver)


def test_an_alert_is_signed_and_sent_once(office, receiver):
    alert = office.alert("a", "A", "B")
    assert office.deliver(alert) == ["a"]
    assert office.deliver(alert, after=DAY) == []
    headers, body = receiver.received[0]
    parts = dict(part.split("=") for part in headers["Tradewind-Signature"].split(","))
    key = office.folder.secret("webhook.key").encode()
    assert parts["v1"] == hmac.new(key, f"{parts['t']}.".encode() + body, "sha256").hexdigest()
    assert json.loads(body).keys() == {"id", "kind", "time", "brands", "summary", "evidence"}


def test_a_backfill_notifies_nobody_of_old_alerts(office):
    assert office.deliver(office.alert("old", age=4 * DAY), office.alert("new", age=DAY)) == ["new"]


def test_retries_back_off_and_survive_restarts(office, receiver, caplog):
    receiver.replies += [(500, {}), (302, {"Location": receiver.url})]
    alert = office.alert("a", "A")
    assert office.deliver(alert) == ["a"]
    assert [office.deliver(after=wait) for wait in (1, 1, 3, 1, DAY)] == [[], ["a"], [], ["a"], []]
    (delivery,) = office.desk.review([alert])[0].deliveries
    assert (delivery.state, delivery.attempts) == ("sent", 3)
    assert "HTTP 500" in caplog.text


def test_retry_after_holds_back_every_message(office, receiver):
    receiver.replies.append((429, {"Retry-After": "30"}))
    assert office.deliver(office.alert("a"), office.alert("b")) == ["a"]
    assert office.deliver(after=29) == []
    assert office.deliver(after=1) == ["a", "b"]


def test_a_rate_limit_holds_back_alerts_that_come_later(office, receiver):
    receiver.replies.append((429, {"Retry-After": "30"}))
    assert office.deliver(office.alert("a")) == ["a"]
    assert office.deliver(office.alert("b"), after=10) == []
    assert sorted(office.deliver(after=20)) == ["a", "b"]


@pytest.mark.parametrize(("form", "state"), [("slack", "failed"), ("json", "sent")])
def test_what_slack_refuses_is_not_sent_again(office, receiver, form, state):
    receiver.replies.append((410, {}))
    alert = office.alert("a")
    office.deliver(alert, format=form)
    office.deliver(after=60, format=form)
    assert office.desk.review([alert])[0].deliveries[0].state == state


def test_slacks_reason_for_a_refusal_is_shown(office, receiver):
    class Archived(receiver.RequestHandlerClass):
        def end_headers(self):
            super().end_headers()
            self.wfile.write(b"channel_is_archived")

    receiver.RequestHandlerClass = Archived
    receiver.replies.append((410, {}))
    office.deliver(alert := office.alert("a"), format="slack")
    assert office.desk.review([alert])[0].deliveries[0].fault == "HTTP 410 channel_is_archived"


def test_a_dead_receiver_is_given_up_and_its_url_is_never_shown(office, receiver, caplog):
    receiver.shutdown()
    receiver.server_close()
    alert = office.alert("a")
    office.deliver(alert)
    office.deliver(after=4 * DAY)
    (delivery,) = office.desk.review([alert])[0].deliveries
    assert (delivery.state, delivery.fault) == ("failed", "ConnectionError")
    assert "'team'" in caplog.text
    stored = b"".join(path.read_bytes() for path in office.folder.path.iterdir())
    assert "s3cret" not in caplog.text + repr(Webhook(url=receiver.url)) + repr(stored)


def test_a_bad_url_is_refused_without_being_shown():
    with pytest.raises(InputError, match=r"webhooks\.team\.url") as error:
        load_settings(webhooks={"team": {"url": "ftp://s3cret"}})
    assert "s3cret" not in str(error.value)


def test_a_brands_name_stays_text_in_slack(office, receiver):
    summary = "<!channel> & <https://example.com|Co> moved." + " and on" * 1_000
    office.deliver(office.alert("a", summary=summary), format="slack")
    message = json.loads(receiver.received[0][1])
    assert "&lt;!channel&gt; &amp; &lt;https" in message["text"]
    assert message["mrkdwn"] is False
    assert len(message["text"]) < 4_000


def test_a_watch_list_narrows_what_is_sent(office):
    office.desk.watch("default", ["B"])
    office.desk.watch("other", ["C"])
    alerts = office.alert("b", "A", "B"), office.alert("c", "C"), office.alert("gap", kind="data")
    assert office.deliver(*alerts) == ["b", "gap"]


def test_notices_can_be_left_out(office):
    alerts = office.alert("sale", "A", kind="volume"), office.alert("move", "A")
    assert office.deliver(*alerts, notices=False) == ["move"]


def test_what_was_muted_is_not_sent_when_the_mute_is_lifted(office):
    office.desk.mute("A", None)
    office.desk.mute(None, "volume", days=1)
    office.desk.mute("B", None, days=-1)
    alerts = office.alert("a", "A"), office.alert("b", "B", "A"), office.alert("v", kind="volume")
    assert office.deliver(*alerts) == ["b"]
    office.desk.unmute("A", None)
    assert office.deliver(*alerts, office.alert("later", "A")) == ["later"]


def test_a_mute_stops_what_is_already_waiting(office, receiver):
    receiver.replies.append((500, {}))
    alerts = office.alert("tried", "A"), office.alert("queued", "A"), office.alert("b", "B")
    assert office.deliver(*alerts) == ["tried"]
    office.desk.mute("A", None)
    assert office.deliver(*alerts, after=60) == ["b"]
    states = [alert.deliveries[0].state for alert in office.desk.review(alerts)]
    assert states == ["withheld", "withheld", "sent"]
