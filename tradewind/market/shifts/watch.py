"""Closes each day: updates the windows, runs the tests, and lets one cause raise one alert."""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import grown
from tradewind.market.history import Frame
from tradewind.market.shifts.finding import Finding
from tradewind.market.shifts.groups import regroupings
from tradewind.market.shifts.moves import LEAST_EARLIER, Moves
from tradewind.market.shifts.presence import Paces, exits, volume_changes
from tradewind.market.shifts.space import Space
from tradewind.market.shifts.traffic import Traffic
from tradewind.market.shifts.visits import Contexts, Visits
from tradewind.market.shifts.windows import MONTH, SHARE, WEEK, Windows, blocks, renumbered
from tradewind.store.state import State

WARM_UP = 5 * WEEK  # market days before the first test
MAX_SLOTS = 5_500
ADMITTED, DROPPED = 8.0, 1.0  # recent visits at which a brand is given a slot, and loses it
EXAMINED = 24  # the most brands examined in a day
NEAR = 4.0  # a rough surprise this far below the bar is worth examining
QUIET_DAYS, ECHO_DAYS, SETTLING_DAYS = 2 * MONTH, 4 * MONTH, 6 * MONTH
GROUP_BAR = 2.0
SETTLING_MARGIN, YOUTH_MARGIN = 10.0, 3.0
# So many findings of one sort in a day have one cause, and it is in the data.
STORM, STORM_SHARE = 8, 0.003
STORM_DAYS = WEEK  # for which stragglers are part of it
FRAMED = 10  # visits of equal weight in four weeks, for a place in the history

# Rows of `Watch.marks`: the market day on which each slot last did these things.
MOVED, NOTED = range(2)
_PARTS = ("windows", "traffic", "paces")


class Watch:
    def __init__(self, false_alerts_a_month: float) -> None:
        self.bar = float(np.log1p(30 / false_alerts_a_month))
        self.windows, self.traffic, self.paces = Windows(), Traffic(), Paces()
        self.space = Space.empty()
        self.storms: dict[str, int] = {}  # the market day of each sort's latest
        self.day = 0  # market days closed
        self.brands = np.zeros(0, np.int32)  # by slot
        self.slot_of = np.zeros(0, np.int32)
        self.marks = np.zeros((2, 0), np.int32)
        self.scores = np.zeros((MONTH, 0), np.float32)  # each day's surprise, the latest first

    def close(self, date: int, visits: Visits) -> list[Finding]:
        self.day += 1
        self.paces.add(self.day, visits)
        self.slot_of = grown(self.slot_of, len(self.paces.total), -1)
        entrants = self.paces.entrants(self.day)
        if self.day < 2 * WEEK or self.day % WEEK == 0 or entrants:
            self._give_slots([brand for brand, _ in entrants])
        self.windows.add(Contexts.of(visits, self.slot_of, len(self.brands)))
        self.traffic.add(date, visits, self.slot_of)
        if not len(self.brands):
            return []
        watched = self.watched()
        unplaced = not self.space.axes.size or (self.day < 3 * MONTH and self.day % (2 * WEEK) == 0)
        if self.day >= 2 * WEEK and watched.sum() > 1 and (unplaced or self.day % MONTH == 0):
            self.space = Space.of(self.windows, watched)
        if self.day < WARM_UP:
            return []
        self._forget_old_states()
        for brand, finding in entrants:
            finding.slots = [int(self.slot_of[brand])]
        findings = self._unless_storm(
            "entrant", [found for _, found in entrants if found.slots[0] >= 0]
        )
        findings += self._unless_storm("exit", exits(self.traffic, self._since(MOVED) > WEEK * 3))
        if self.space.axes.size:
            findings += self._moves(watched)
        free = (self._since(MOVED) > QUIET_DAYS) & (self._since(NOTED) > MONTH)
        return findings + self._unless_storm("volume", volume_changes(self.traffic, free))

    def watched(self) -> np.ndarray:
        return self.windows.sizes() >= LEAST_EARLIER

    def smallest_shifts(self) -> np.ndarray:
        """By slot: the rise in a typical partner's share that four weeks would reveal."""
        share = self.windows.daily[SHARE].mean(0, np.float64)
        typical = float(np.clip(share @ share / max(share.sum(), 1e-9), 0.01, 0.5))
        tried = max(self.watched().sum(), 1) * max(share.sum() / typical, 1)
        z = np.sqrt(2 * (self.bar + np.log(tried) - 2.5))
        noise = np.sqrt(1.5 / np.maximum(self.windows.sizes(), 1))
        return np.sin(np.minimum(np.arcsin(typical**0.5) + z * noise / 2, np.pi / 2)) ** 2 - typical

    def frame(self, date: int) -> Frame | None:
        """Where the last four weeks' customers put each brand; once a week."""
        slots = np.flatnonzero(self.windows.sizes() >= FRAMED)
        if self.day % WEEK or not self.space.axes.size or len(slots) < 2:
            return None
        slots = slots[np.argsort(self.brands[slots])]
        vectors = np.concatenate(
            [
                self.space.place(self.windows.split(MONTH, slots[rows]).recent, slots[rows])
                for rows in blocks(len(slots), len(self.brands))
            ]
        )
        return Frame(
            int(self.traffic.dates[min(self.day, MONTH) - 1]),
            date + 1,
            self.brands[slots],
            vectors.astype(np.float16),
            self.traffic.visits_a_week()[slots].astype(np.float32),
        )

    def state(self) -> State:
        state = vars(self) | {name: getattr(self, name).state() for name in _PARTS}
        del state["bar"]
        return state | {"space": list(self.space)}

    def restore(self, state: State) -> None:
        for name in _PARTS:
            getattr(self, name).restore(state[name])
        plain = {name: value for name, value in state.items() if name not in _PARTS}
        vars(self).update(plain, space=Space(*state["space"]))

    def _since(self, mark: int) -> np.ndarray:
        return np.where(self.marks[mark], self.day - self.marks[mark], 1_000)

    def _give_slots(self, entrants: list[int]) -> None:
        pace = self.paces.recent.copy()
        pace[entrants] = np.inf
        # The first days cannot yet have brought a brand to its usual pace.
        wanting = np.flatnonzero((self.slot_of < 0) & (pace >= min(ADMITTED, 1 + self.day)))
        wanting = wanting[np.argsort(-pace[wanting], kind="stable")][:MAX_SLOTS]
        kept, held = np.arange(len(self.brands)), pace[self.brands]
        if (held < DROPPED).sum() > len(kept) // 8:
            kept = kept[held >= DROPPED]
        if len(kept) + len(wanting) > MAX_SLOTS:
            claims = np.append(2 * held[kept], pace[wanting])  # a newcomer must be twice as busy
            wins = np.argsort(np.argsort(-claims, kind="stable")) < MAX_SLOTS
            kept, wanting = kept[wins[: len(kept)]], wanting[wins[len(kept) :]]
        if len(kept) == len(self.brands) and not len(wanting):
            return
        self.windows.renumber(kept, len(wanting))
        self.traffic.renumber(kept, len(wanting))
        self.space = self.space.renumbered(kept, len(wanting))
        self.marks, self.scores = (
            renumbered(a, kept, len(wanting)) for a in (self.marks, self.scores)
        )
        self.brands = np.append(self.brands[kept], wanting).astype(np.int32)
        self.slot_of[:] = -1
        self.slot_of[self.brands] = np.arange(len(self.brands))

    def _forget_old_states(self) -> None:
        since = self._since(MOVED)
        self.windows.forget(np.flatnonzero(since == MONTH + WEEK), as_partner=False)
        self.windows.forget(np.flatnonzero(since == ECHO_DAYS), as_partner=True)

    def _moves(self, watched: np.ndarray) -> list[Finding]:
        since, settled = self._since(MOVED), self.windows.age > MONTH
        tested = np.flatnonzero(watched & settled & (since > QUIET_DAYS))
        self.scores[1:], self.scores[0] = self.scores[:-1], 0
        if not len(tested):
            return []
        tested = tested[np.argsort(-self.windows.sizes()[tested], kind="stable")]
        # A brand that has moved changes the contexts of everyone else's customers: an echo.
        moves = Moves(self.windows, self.traffic, self.space, tested, settled & (since > ECHO_DAYS))
        # Four weeks change little in a day, and yesterday's near misses are examined anyway.
        rough = np.maximum(moves.screen(WEEK)[0], self.scores[1, tested] + 1)
        if self.day % 2:
            rough = np.maximum(rough, moves.screen(MONTH)[0])
        standing_out = np.argsort(-rough)[: min((rough > self.bar - NEAR).sum(), EXAMINED)]
        passed = [found for slot in tested[standing_out] if (found := self._judge(moves, slot))]
        passed.sort(key=lambda finding: -finding.surprise)

        groups = self._regroupings(moves) if passed or self.day % 4 == 1 else []
        findings = []
        for group in groups:
            # Once a member is known to have moved, the only question is whether it moved alone.
            known = any(finding.slots[0] in group.involved for finding in passed)
            free = moves.partners[group.involved].mean() > 0.5
            if free and group.surprise > (GROUP_BAR if known else self.bar + GROUP_BAR):
                findings.append(group)
                moves.partners[group.involved] = False
        for first in passed:
            slot = first.slots[0]
            # While its whole submarket seems to stir, a brand waits a few days for the answer.
            wait = first.days < WEEK and any(slot in g.involved and g.surprise > -1 for g in groups)
            if wait or any(slot in finding.involved for finding in findings):
                continue
            # Each finding may explain away the next.
            if finding := self._judge(moves, slot) if findings else first:
                findings.append(finding)
                moves.partners[slot] = False
        return self._unless_storm("audience", findings)

    def _regroupings(self, moves: Moves) -> list[Finding]:
        tested, groups = moves.tested, self.space.groups[moves.tested]
        found = [
            finding
            for days in (WEEK, MONTH)
            for finding in regroupings(moves.screen(days)[1], tested, groups, days)
        ]
        return sorted(found, key=lambda finding: -finding.surprise)

    def _judge(self, moves: Moves, slot: int) -> Finding | None:
        finding = moves.examine(int(slot))
        # A brand takes months to settle after a move, and that is no second move. Least of all
        # is it a divergence when the customers whom it has won stop being new.
        settling = self._since(MOVED)[slot] < SETTLING_DAYS
        if finding is None or (settling and finding.kind == "divergence"):
            return None
        margin = SETTLING_MARGIN * settling
        # Nor has a young market settled: its contexts are still filling.
        margin += np.interp(self.day, (2 * MONTH, 5 * MONTH), (YOUTH_MARGIN, 0))
        self.scores[0, slot] = score = max(finding.surprise - margin, 0)
        return finding if score > self.bar or self._has_drifted(slot) else None

    def _has_drifted(self, slot: int) -> bool:
        """Whether the evidence has stayed just under the bar for too long to be chance."""
        scores = self.scores[::-1, slot]
        if scores[-1] < self.bar - 1:
            return False
        from river.drift import PageHinkley

        detector = PageHinkley(
            min_instances=1, delta=self.bar / 4, threshold=5 * self.bar, mode="up"
        )
        for score in [0.0] * QUIET_DAYS + scores.tolist():
            detector.update(score)
            if detector.drift_detected:
                return True
        return False

    def _unless_storm(self, sort: str, findings: list[Finding]) -> list[Finding]:
        """Mark the findings' brands, and turn a crowd of findings into one notice."""
        named = (slot for found in findings for slot in (found.slots[0], *found.involved))
        slots = list(dict.fromkeys(named))
        self.marks[NOTED if sort == "volume" else MOVED, slots] = self.day
        lasting = self.day - self.storms.get(sort, -MONTH) <= STORM_DAYS
        if len(findings) < max(STORM, STORM_SHARE * len(self.brands)):
            return [] if lasting else findings
        self.storms[sort] = self.day
        if lasting:
            return []
        facts = {"cause": "many brands", "found": sort}
        return [Finding("data", [], findings[0].days, findings[0].surprise, facts, slots)]
