"""Has a brand's audience changed? Convergence, divergence and repositioning.

Every watched brand is screened over the last week and the last four. The few that stand out are
then examined for the day on which the change began. There are three tests:

    pair      one partner's share of its customers has risen or fallen
    position  its customers' mean position has moved (Hotelling's T-squared)
    turnover  loyal customers come less and new ones more, and the new ones are different
"""

from __future__ import annotations

import numpy as np

from tradewind.market.shifts.contrast import Contrast, contrast
from tradewind.market.shifts.finding import Finding, chi_square_z, surprise
from tradewind.market.shifts.space import Space, scatter
from tradewind.market.shifts.traffic import ALL, LOYAL, NOVEL, Traffic
from tradewind.market.shifts.windows import MASS, MONTH, UNIT, WEEK, Split, Windows

ONSETS = np.array([3, 4, 5, 6, 7, 9, 11, 14, 17, 21, 28])
BLOCK = 512  # rows screened at a time, which bounds the memory used
LEAST_RECENT, LEAST_EARLIER = 15, 30  # visits of equal weight
LEAST_SHARED = 8  # new customers, or their weight in other visits
LEAST_ODDS = 1.3  # a smaller change of odds is not worth an alert, however sure
LEAST_POINTS = 0.03
POSITION_SLACK = 0.03**2
MOST_VOLUME_ODDS = 40  # how much likelier a shift is in a brand whose new customers have surged


class Moves:
    """One day's tests. `surprise` counts the number of brands and partners tried."""

    def __init__(
        self,
        windows: Windows,
        traffic: Traffic,
        space: Space,
        tested: np.ndarray,
        partners: np.ndarray,
    ) -> None:
        self.windows, self.space, self.tested, self.partners = windows, space, tested, partners
        self.all, self.novel, self.loyal = (traffic.growth(s, ONSETS) for s in (ALL, NOVEL, LOYAL))
        # The budget of false alerts goes where a shift would show: to large brands and partners,
        # and to brands that have gained customers.
        size = np.sqrt(windows.daily[MASS].sum(0)) + 1
        gained = np.minimum(np.exp(np.clip(self.novel.z, 0, 9) ** 2 / 2 - 2), MOST_VOLUME_ODDS)
        odds = size * (1 + gained)
        self.brand_prior = np.log(size / size[tested].sum())
        self.gainer_prior = np.log(odds / odds[:, tested].sum(1, keepdims=True))
        reach = windows.daily[-1, 0] * partners + 1e-6
        self.partner_prior = np.log(reach / reach.sum()).astype(np.float32)
        self.turnover = self._turnover(traffic)
        self.noise = 1.0  # how far positions move across the whole market, over chance
        self.z: dict[int, np.ndarray] = {}  # by window: tested rows x partners

    def screen(self) -> np.ndarray:
        """A rough surprise for each tested slot."""
        rough = self.turnover[:, self.tested].max(0) + self.brand_prior[self.tested] + 4
        for days in (WEEK, MONTH):
            z = self.z[days] = np.empty((len(self.tested), len(self.partners)), np.float32)
            distance, sure = np.empty(len(z)), np.empty(len(z), bool)
            for start in range(0, len(z), BLOCK):
                rows = slice(start, start + BLOCK)
                split = self.windows.split(days, self.tested[rows])
                change = contrast(split, self.tested[rows], self.partners)
                sure[rows] = _enough(split)
                z[rows] = change.z * sure[rows, None]
                distance[rows] = ((change.residual @ self.space.basis) ** 2).sum(1) / _noise(split)
            axes = self.space.basis.shape[1]
            noise = max(float(np.median(distance[sure])) / axes, 1) if sure.sum() >= 8 else 1
            self.noise = max(self.noise, noise)
            pair = (z * z / 2 + self.partner_prior).max(1) + 2.5
            position = surprise(chi_square_z(distance * sure / noise, axes))
            prior = self.gainer_prior[np.searchsorted(ONSETS, days), self.tested]
            rough = np.maximum(rough, np.maximum(pair, position - 2) + prior)
        return rough

    def examine(self, slot: int) -> Finding | None:
        """The likeliest account of what has happened to a brand, however unsurprising."""
        split = self.windows.onsets(slot, ONSETS)
        sure = _enough(split)
        if not sure.any():
            return None
        change = contrast(split, np.full(len(ONSETS), slot), self.partners)
        rise, fall = self._pairs(slot, split, change, sure)
        position, raw_position = self._positions(slot, split, change) * sure
        turnover = self.turnover[:, slot] * (raw_position > 3)
        turnover += np.minimum(raw_position - 2, turnover) + self.brand_prior[slot]
        position += self.brand_prior[slot] - 2
        either = np.maximum(turnover, position)
        onset = int(either.argmax())
        moved = Finding("repositioning", [slot], int(ONSETS[onset]), float(either[onset]))
        moved.facts = {
            "test": "turnover" if turnover[onset] > position[onset] else "position",
            "loyal_change": float(self.loyal.ratio[onset, slot] - 1),
            "new_change": float(self.novel.ratio[onset, slot] - 1),
        }
        by_test = {"rise": rise.surprise, "fall": fall.surprise}
        by_test |= {"position": position.max(), "turnover": turnover.max()}
        best = max(rise, fall, moved, key=lambda finding: finding.surprise)
        # Which test is surest says little about the kind. Whether the old audience stayed does.
        kind = best
        if self.turnover[:, slot].max() > 6 and best is not fall:
            kind = moved
        elif best is moved and rise.surprise > best.surprise / 2:
            kind = rise
        kind.surprise = best.surprise
        kind.facts["surprise"] = {t: round(max(float(s), 0), 1) for t, s in by_test.items()}
        return kind

    def _pairs(
        self, slot: int, split: Split, change: Contrast, sure: np.ndarray
    ) -> tuple[Finding, Finding]:
        recent = split.recent
        mass = np.maximum(recent.mass, 1)[:, None]
        share, market = recent.seen / mass, recent.expected / mass
        usual = np.clip(share - change.residual, 1e-4, 1 - 1e-4)
        odds = share * (1 - usual) / np.maximum(usual * (1 - share), 1e-9)
        moved = np.minimum(np.abs(change.residual), np.abs(share - change.predicted))
        matters = sure[:, None] & (moved > LEAST_POINTS) & (moved * mass > LEAST_SHARED * UNIT)
        rose = matters & (odds > LEAST_ODDS) & (share > change.predicted) & (share > market)
        fell = matters & (odds < 1 / LEAST_ODDS) & (share < change.predicted)
        fell &= change.predicted > 1.2 * market  # only neighbours can part
        findings = []
        for kind, allowed, prior in (
            ("convergence", rose, self.gainer_prior[:, slot]),
            ("divergence", fell, np.full(len(ONSETS), self.brand_prior[slot] - 1)),
        ):
            rows, columns = np.nonzero(allowed & (np.abs(change.z) > 2))
            if not len(rows):
                findings.append(Finding(kind, [slot], MONTH, -np.inf))
                continue
            scores = surprise(np.abs(change.z[rows, columns])) + self.partner_prior[columns]
            best = int((scores := scores + prior[rows]).argmax())
            row, partner = rows[best], int(columns[best])
            facts = {
                "test": "pair",
                "z": float(change.z[row, partner]),
                "share_before": float(change.predicted[row, partner]),
                "share_after": float(share[row, partner]),
                "market_share": float(market[row, partner]),
            }
            days = int(ONSETS[row])
            findings.append(Finding(kind, [slot, partner], days, float(scores[best]), facts))
        return findings[0], findings[1]

    def _positions(self, slot: int, split: Split, change: Contrast) -> np.ndarray:
        """The surprise of the move at each onset: beyond what a sale would bring, and in all."""
        basis = self.space.basis * self.partners[:, None]
        days = [day for day in self.windows.days if slot < len(day.rows) - 1]
        step = int(self.all.seen[-1, slot]) // 500 + 1
        own, visits = scatter(
            days, [slice(*day.rows[slot : slot + 2], step) for day in days], basis
        )
        axes = basis.shape[1]
        covariance = (visits * own + 2 * axes * np.eye(axes)) / (visits + axes)
        moves = np.stack([change.residual, change.change]) @ basis
        distance = (moves @ np.linalg.inv(covariance) * moves).sum(2) / _noise(split)
        return surprise(chi_square_z(distance / self.noise, axes))

    def _turnover(self, traffic: Traffic) -> np.ndarray:
        weaker = np.minimum(self.novel.z, -self.loyal.z)
        one = surprise(weaker)
        # Both by chance; or a real change of volume explains one, and chance the other.
        both = np.minimum(2 * one, one + 4)
        # After a fall in traffic, regulars look ever more like new customers.
        months = np.nan_to_num(traffic.weekly_shares()).reshape(-1, 4, len(traffic.age)).mean(1)
        steady = months[2:].max(0) < 1.5 * months[:2].max(0)
        return both * (steady & (weaker > 1.5) & (self.loyal.ratio < 0.85))


def _enough(split: Split) -> np.ndarray:
    return (split.recent.size >= LEAST_RECENT) & (split.earlier.size >= LEAST_EARLIER)


def _noise(split: Split) -> np.ndarray:
    return 1 / split.recent.size.clip(1e-3) + 1 / split.earlier.size.clip(1e-3) + POSITION_SLACK
