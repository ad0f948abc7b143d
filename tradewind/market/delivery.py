"""Sends alerts to webhooks and Slack, at least once, from an outbox that survives a restart."""

from __future__ import annotations

import hmac
import html
import logging
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import NamedTuple

import msgspec
import requests

from tradewind.market.desk import Desk, ReviewedAlert
from tradewind.market.results import NOTICES, Alert
from tradewind.settings import Settings, Webhook
from tradewind.store.folder import Folder

PACE = 1.0  # seconds between messages to one webhook, which is Slack's limit
NEWS_FOR = 3 * 86_400  # an older alert comes from a backfill; also how long sending is tried
FIRST_RETRY, LONGEST_RETRY, TIMEOUT = 2, 3_600, 10
SLACK_CHARACTERS = 3_000
SLACK_REFUSALS = (400, 403, 404, 410)  # such as an archived channel: not to be sent again

# A rate limit is the webhook's, so it also holds back what was queued after it was met.
_NEXT_DUE = """
SELECT alert, body, queued, attempts + 1 FROM outbox
WHERE webhook = :webhook AND state = 'waiting' AND due <= :now AND NOT EXISTS (
    SELECT 1 FROM outbox WHERE webhook = :webhook AND fault LIKE 'HTTP 429%' AND due > :now
) ORDER BY due, rowid LIMIT 1
"""

logger = logging.getLogger("tradewind")


class Reply(NamedTuple):
    fault: str | None = None
    pause: int = 0  # seconds that the receiver asks us to wait
    is_final: bool = False


class Courier:
    """Serves one webhook. Its URL is a secret, so it is known everywhere by its name."""

    def __init__(
        self,
        name: str,
        webhook: Webhook,
        folder: Folder,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._name, self._webhook, self._clock = name, webhook, clock
        self._desk = Desk(folder.path)
        url = webhook.url.get_secret_value()
        usual = "slack" if url.host in ("hooks.slack.com", "hooks.slack-gov.com") else "json"
        self._url, self._format = str(url), webhook.format or usual
        secret = webhook.secret.get_secret_value() if webhook.secret else None
        self._secret = (secret or folder.secret("webhook.key")).encode()
        self._queued: set[str] = set()

    def step(self, alerts: Sequence[Alert]) -> bool:
        """Queue what is new, and try one message that is due. Says whether one was sent."""
        self._queue(alerts)
        self._withhold_muted(alerts)
        if not (claimed := self._claim()):
            return False
        alert, body, queued, attempts = claimed
        fault, pause, is_final = self._post(alert, body)
        now, state = self._clock(), "sent"
        if fault:
            state = "waiting" if now < queued + NEWS_FOR and not is_final else "failed"
            logger.warning("Webhook %r did not take alert %s: %s", self._name, alert, fault)
        due = now + min(FIRST_RETRY * 2 ** (attempts - 1), LONGEST_RETRY)
        with self._desk.transaction() as db:
            db.execute(
                "UPDATE outbox SET state = ?, due = ?, fault = ? WHERE alert = ? AND webhook = ?",
                (state, due, fault, alert, self._name),
            )
            if pause:
                statement = "UPDATE outbox SET due = max(due, ?) WHERE webhook = ?"
                db.execute(statement, (now + pause, self._name))
        return fault is None

    def _queue(self, alerts: Sequence[Alert]) -> None:
        now = self._clock()
        news = [
            alert
            for alert in alerts
            if alert.id not in self._queued and alert.time.timestamp() > now - NEWS_FOR
        ]
        if not news:
            return
        watching = self._webhook.watch in self._desk.watch_lists()
        # What is withheld is recorded too, so that lifting a mute sends no stale alerts.
        rows = [
            (alert.id, self._name, self._state(alert, watching), self._message(alert), now, now)
            for alert in self._desk.review(news)
        ]
        with self._desk.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?, ?, ?, 0, NULL)", rows)
        self._queued.update(alert.id for alert in news)

    def _withhold_muted(self, alerts: Sequence[Alert]) -> None:
        """A mute also stops what is waiting for its turn, or for another try."""
        mutes = self._desk.mutes()
        if not mutes:
            return
        unsent = "webhook = ? AND state = 'waiting'"
        with self._desk.transaction() as db:
            rows = db.execute(f"SELECT alert FROM outbox WHERE {unsent}", (self._name,))
            waiting = {id_ for (id_,) in rows}
            muted = [
                (self._name, alert.id)
                for alert in alerts
                if alert.id in waiting and any(mute.covers(alert) for mute in mutes)
            ]
            db.executemany(
                f"UPDATE outbox SET state = 'withheld' WHERE {unsent} AND alert = ?", muted
            )

    def _state(self, alert: ReviewedAlert, watching: bool) -> str:
        unwatched = watching and alert.brands and self._webhook.watch not in alert.watch_lists
        unwanted = alert.kind in NOTICES and not self._webhook.notices
        return (
            "withheld" if alert.muted or alert.acknowledged or unwatched or unwanted else "waiting"
        )

    def _message(self, alert: Alert) -> bytes:
        if self._format == "json":
            return msgspec.json.encode({f.name: getattr(alert, f.name) for f in fields(Alert)})
        text = f"Tradewind, {alert.kind}: {alert.summary}"[:SLACK_CHARACTERS]
        # Slack reads &, < and > as control characters, and would fetch a link in a brand's name.
        plain = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
        return msgspec.json.encode({"text": html.escape(text, quote=False), **plain})

    def _claim(self) -> tuple[str, bytes, float, int] | None:
        """Putting off its next try keeps other processes from sending the message meanwhile."""
        now = self._clock()
        with self._desk.transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            claimed = db.execute(_NEXT_DUE, {"webhook": self._name, "now": now}).fetchone()
            if claimed:
                db.execute(
                    "UPDATE outbox SET due = ?, attempts = ? WHERE alert = ? AND webhook = ?",
                    (now + 3 * TIMEOUT, claimed[3], claimed[0], self._name),
                )
            return claimed

    def _post(self, alert: str, body: bytes) -> Reply:
        moment = int(self._clock())
        signature = hmac.new(self._secret, b"%d.%b" % (moment, body), "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "Tradewind-Alert": alert,
            "Tradewind-Signature": f"t={moment},v1={signature}",
        }
        try:
            with requests.post(
                self._url,
                body,
                headers=headers,
                timeout=TIMEOUT,
                allow_redirects=False,
                stream=True,
            ) as reply:
                return self._understood(reply)
        except requests.RequestException as error:
            return Reply(type(error).__name__)  # its message would quote the URL

    def _understood(self, reply: requests.Response) -> Reply:
        status, pause = reply.status_code, reply.headers.get("Retry-After", "")
        if 200 <= status < 300:
            return Reply()
        fault = f"HTTP {status}"
        if self._format == "slack" and status in SLACK_REFUSALS:
            cause = re.fullmatch(rb"[a-z_]+", next(reply.iter_content(64), b"").strip())
            return Reply(f"{fault} {cause[0].decode()}" if cause else fault, is_final=True)
        return Reply(fault, min(int(pause), LONGEST_RETRY) if pause.isdecimal() else 0)


def couriers(settings: Settings, folder: Folder) -> list[Courier]:
    return [Courier(name, webhook, folder) for name, webhook in settings.webhooks.items()]
