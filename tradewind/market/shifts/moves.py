"""Has a brand's audience changed? Convergence, divergence and repositioning.

Every watched brand is screened over the last week or the last four. The few that stand out are
then examined for the day on which the change began. There are three tests:

    pair      one partner's share of its customers has risen or fallen
    position  its customers' mean position has moved (Hotelling's T-squared)
    turnover  regulars come less and new customers more, and the new ones are different
"""

from __future__ import annotations

import numpy as np
from scipy.special import logit

from tradewind.market.shifts.contrast import Contrast, contrast
from tradewind.market.shifts.finding import Finding, chi_square_z, surprise
from tradewind.market.shifts.space import Space, scatter
from tradewind.market.shifts.traffic import ALL, LOYAL, NOVEL, Traffic
from tradewind.market.shifts.windows import MASS, MONTH, SHARE, WEEK, Split, Windows, blocks

ONSETS = np.array([3, 4, 5, 6, 7, 9, 11, 14, 17, 21, 28])
LEAST_RECENT, LEAST_EARLIER = 15, 30  # visits of equal weight
LEAST_MOVED = 8  # such visits, gained or lost
LEAST_ODDS, LEAST_POINTS = 1.3, 0.03  # a smaller change is not worth an alert, however sure
POSITION_SLACK = 0.04**2
MOST_VOLUME_ODDS = 60  # caps the favour shown to a brand whose new customers have surged
# A few users' many visits move a position or a turnover together, which thickens their tails. So
# a surprise is discounted: more for a brand whose four weeks are worth few visits.
FEW_AND_MANY_VISITS = (100, 320)
POSITION_TRUST, TURNOVER_TRUST = (0.2, 0.72), (0.45, 0.9)


class Moves:
    """One day's tests. A surprise allows for the number of brands and partners tried."""

    def __init__(
        self,
        windows: Windows,
        traffic: Traffic,
        space: Space,
        tested: np.ndarray,
        partners: np.ndarray,
    ) -> None:
        self.windows, self.space, self.tested, self.partners = windows, space, tested, partners
        self.novel, self.loyal = traffic.growth(NOVEL, ONSETS), traffic.growth(LOYAL, ONSETS)
        self.visits = traffic.daily[ALL, :MONTH].sum(0)
        # The budget of false alerts goes where a shift would show: to large brands and partners,
        # and to brands that have gained customers, or lost them.
        size = windows.daily[MASS].sum(0) + 1
        size = np.minimum(size, np.quantile(size[tested], 0.9))
        self.brand_prior = np.log(size / size[tested].sum())
        surge = np.minimum(np.exp(2 * np.abs(self.novel.z).clip(max=9) - 5), MOST_VOLUME_ODDS)
        self.gainer_prior, self.loser_prior = (
            np.log(odds / odds[:, tested].sum(1, keepdims=True))
            for odds in (size * (0.02 + surge * (way * self.novel.z > 0)) for way in (1, -1))
        )
        reach = windows.daily[SHARE].mean(0).clip(0, 0.3) * partners + 1e-6
        self.partner_prior = np.log(reach / reach.sum()).astype(np.float32)
        self.position_trust, self.turnover_trust = (
            np.interp(windows.sizes(), FEW_AND_MANY_VISITS, trust)
            for trust in (POSITION_TRUST, TURNOVER_TRUST)
        )
        self.turnover = self._turnover(traffic)
        self.noise = 1.0  # how far positions move across the whole market, over chance
        self._screened: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def screen(self, days: int) -> tuple[np.ndarray, np.ndarray]:
        """For the last WEEK or MONTH: each tested slot's rough surprise, and its pair scores."""
        if days in self._screened:
            return self._screened[days]
        tested, axes = self.tested, self.space.basis.shape[1]
        z = np.empty((len(tested), len(self.partners)), np.float32)
        pair, distance, sure = np.empty(len(z)), np.empty(len(z)), np.empty(len(z), bool)
        for rows in blocks(*z.shape):
            split = self.windows.split(days, tested[rows])
            change = contrast(split, tested[rows], self.partners)
            sure[rows] = _enough(split)
            z[rows] = change.z * sure[rows, None]
            pair[rows] = (np.square(z[rows]) / 2 + self.partner_prior).max(1) + 2.3
            distance[rows] = ((change.change @ self.space.basis) ** 2).sum(1) / _noise(split)
        noise = max(float(np.median(distance[sure])) / axes, 1) if sure.sum() >= 8 else 1
        self.noise = max(self.noise, noise)
        position = surprise(chi_square_z(distance * sure / noise, axes))
        position *= self.position_trust[tested]
        turnover = 1.6 * (self.turnover.max(0) * self.turnover_trust)[tested]
        rough = np.maximum(
            pair + np.maximum(self.gainer_prior, self.loser_prior)[days == ONSETS, tested],
            np.maximum(position, turnover) + self.brand_prior[tested] - 2,
        )
        return self._screened.setdefault(days, (rough, z))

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
        turnover += np.minimum(raw_position - 3, 1.5 * turnover)
        turnover *= self.turnover_trust[slot]
        # With no more new customers than usual, a drift toward the market is no sale.
        position = np.maximum(position, 0.5 * raw_position * (self.novel.z[:, slot] < 2))
        position *= self.position_trust[slot] * (ONSETS >= WEEK)
        either = np.maximum(turnover, position) + self.brand_prior[slot] - 2
        onset = int(either.argmax())
        moved = Finding("repositioning", [slot], int(ONSETS[onset]), float(either[onset]))
        moved.facts = {
            "test": "turnover" if turnover[onset] > position[onset] else "position",
            "loyal_change": self.loyal.change(onset, slot),
            "new_change": self.novel.change(onset, slot),
        }
        best = max(rise, fall, moved, key=lambda finding: finding.surprise)
        # Which test is surest says little about the kind. Whether the old audience stayed does.
        kind = best
        stayed = self.loyal.z[onset, slot] > -1.5
        if best is moved and rise.surprise > 0 and stayed and self.novel.z[onset, slot] > 3:
            kind = rise
        elif best is rise and moved.surprise > min(best.surprise / 2, 5) and not stayed:
            kind = moved
        kind.surprise = best.surprise
        return kind

    def _pairs(
        self, slot: int, split: Split, change: Contrast, sure: np.ndarray
    ) -> tuple[Finding, Finding]:
        """The likeliest convergence, and the likeliest divergence."""
        recent = split.recent
        rows, columns = np.nonzero((np.abs(change.z) > 2.5) & sure[:, None])
        z, residual, before = (
            a[rows, columns] for a in (change.z, change.residual, change.predicted)
        )
        share, market = (a[rows, columns] / recent.mass[rows] for a in recent[:2])
        usual = np.clip(share - residual, 1e-4, 1 - 1e-4)
        odds = share * (1 - usual) / np.maximum(usual * (1 - share), 1e-9)
        moved = np.minimum(np.abs(residual), (share - before) * np.sign(z))
        matters = (moved > LEAST_POINTS) & (moved * recent.size[rows] > LEAST_MOVED)
        rose = matters & (odds > LEAST_ODDS) & (share > market)
        fell = matters & (odds < 1 / LEAST_ODDS) & (before > 1.2 * market)
        scores = surprise(np.abs(z)) + self.partner_prior[columns]
        # Close neighbours' shares wander the most, and their drawing closer is the least news.
        # They are few, though, and only they can part.
        closeness = (logit(before.clip(1e-4)) - logit(market.clip(1e-4, 0.999)) - 0.4).clip(0, 1.5)

        def likeliest(kind: str, allowed: np.ndarray, prior: np.ndarray) -> Finding:
            if not allowed.any():
                return Finding(kind, [slot], MONTH, -np.inf)
            best = int(np.where(allowed, scores + prior, -np.inf).argmax())
            facts = {
                "test": "pair",
                "z": float(z[best]),
                "share_before": float(before[best]),
                "share_after": float(share[best]),
                "market_share": float(market[best]),
            }
            days, score = int(ONSETS[rows[best]]), float((scores + prior)[best])
            return Finding(kind, [slot, int(columns[best])], days, score, facts)

        return (
            likeliest("convergence", rose, self.gainer_prior[rows, slot] - 3 * closeness),
            likeliest("divergence", fell, self.loser_prior[rows, slot] - 1 + 1.5 * closeness),
        )

    def _positions(self, slot: int, split: Split, change: Contrast) -> np.ndarray:
        """The surprise of the move at each onset: beyond what a sale would bring, and in all."""
        basis = self.space.basis * self.partners[:, None]
        axes = basis.shape[1]
        moves = np.stack([change.residual, change.change]) @ basis
        scale = _noise(split) * self.noise
        if not self.turnover[:, slot].any() and ((moves**2).sum(2) < 2.5 * axes * scale).all():
            return np.zeros(moves.shape[:2])  # not worth measuring the brand's own spread
        days = [day for day in self.windows.days if slot < len(day.rows) - 1]
        step = int(self.visits[slot]) // 500 + 1
        picks = [slice(day.rows[slot], day.rows[slot + 1], step) for day in days]
        own, visits = scatter(days, picks, basis)
        covariance = (visits * own + 2 * axes * np.eye(axes)) / (visits + axes)
        distance = (moves @ np.linalg.inv(covariance) * moves).sum(2) / scale
        return surprise(chi_square_z(distance, axes))

    def _turnover(self, traffic: Traffic) -> np.ndarray:
        gained, lost = self.novel.z, -self.loyal.z
        # The fall in the regulars' part of the traffic; the smaller series has the more noise.
        new, regular = (1 / np.sqrt(series.expected + 1) for series in (self.novel, self.loyal))
        mix = (gained * new + lost * regular) / np.sqrt(new**2 + regular**2 - 0.3 * new * regular)
        # One of the two may be real, as in a sale, and the other chance.
        both = np.minimum(surprise(mix), np.minimum(surprise(lost) + 3.5, surprise(gained) + 9))
        # After a fall in traffic, regulars look ever more like new customers.
        months = np.nan_to_num(traffic.weekly_shares()).reshape(-1, 4, len(traffic.age)).mean(1)
        steady = months[2:].max(0) < 1.5 * months[:2].max(0)
        fewer = self.loyal.seen < 0.85 * self.loyal.expected
        return both * (steady & fewer & (gained > -1.5) & (lost > 1.5))


def _enough(split: Split) -> np.ndarray:
    return (split.recent.size >= LEAST_RECENT) & (split.earlier.size >= LEAST_EARLIER)


def _noise(split: Split) -> np.ndarray:
    return 1 / split.recent.size.clip(1e-3) + 1 / split.earlier.size.clip(1e-3) + POSITION_SLACK
