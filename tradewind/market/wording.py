"""Turns a finding into an alert: one plain sentence, and the evidence as it stood."""

from __future__ import annotations

import math
from datetime import datetime
from typing import Any

import numpy as np
import xxhash

from tradewind.market.history import moment
from tradewind.market.results import STRUCTURAL, Alert
from tradewind.market.shifts.finding import Finding
from tradewind.market.shifts.traffic import ALL
from tradewind.market.shifts.watch import Watch
from tradewind.market.subjects import Subjects

NEIGHBOURS_NAMED = 5

_SENTENCES = {
    "convergence": "{after:.0%} of {brand}'s new and occasional customers are also {partner}'s, "
    "up from {before:.0%}, over {visits:,} visits since about {since}.",
    "divergence": "{after:.0%} of {brand}'s new and occasional customers are also {partner}'s, "
    "down from {before:.0%}, over {visits:,} visits since about {since}.",
    "repositioning": "{brand}'s customers now look most like those of {partner}{former}, over "
    "{visits:,} visits since about {since}, with {new_change:+.0%} from new customers and "
    "{loyal_change:+.0%} from regulars.",
    "entrant": "{brand} is new to the market, with {customers:,} customers since about {since}.",
    "exit": "{brand} has had {visits:,} visits since about {since}, "
    "where {expected_visits:,} would be usual.",
    "merge": "The {sizes[0]} brands around {brand} and the {sizes[1]} around {partner} "
    "have come to share their customers, over {visits:,} visits since about {since}.",
    "split": "One submarket has parted into {sizes[0]} brands around {brand} and {sizes[1]} around "
    "{partner}, which share ever fewer customers, over {visits:,} visits since about {since}.",
    "volume": "{brand} has had {visits:,} visits since {since}, "
    "where its usual share of the market would give {expected_visits:,}.",
    "data": "{affected:,} brands tripped the {found} test on the same day, "
    "which points to the feed or a market-wide event and not to the brands.",
}


def alert_id(kind: str, time: datetime, *keys: str) -> str:
    return f"{kind}-{time:%Y%m%d}-{xxhash.xxh32_hexdigest(chr(0).join(keys).encode())}"


def data_notice(time: datetime, cause: str, summary: str, evidence: dict[str, Any]) -> Alert:
    return Alert(
        alert_id("data", time, cause), "data", time, [], summary, {"cause": cause} | evidence
    )


def alert(finding: Finding, watch: Watch, subjects: Subjects) -> Alert:
    """Call it on the day of the finding, while the windows still hold what was found."""
    dates, slots = watch.traffic.dates, list(finding.slots)
    since, time = moment(dates[min(finding.days, watch.day) - 1]), moment(dates[0] + 1)
    everyone = finding.involved or slots[:1]
    evidence: dict[str, Any] = {
        "since": since.isoformat(),
        "until": time.isoformat(),
        "days": finding.days,
        "visits": int(watch.traffic.daily[ALL][: finding.days, everyone].sum()),
        "p_value": float(f"{math.exp(-min(max(finding.surprise, 0), 700)):.2g}"),
    }
    for name, value in finding.facts.items():
        evidence[name] = round(value, 3) if isinstance(value, float) else value
    words: dict[str, Any] = {
        "since": f"{since.day} {since:%B}",
        "former": "",
        "partner": "no other",
    }

    def ids(chosen: list[int]) -> list[str]:
        return [subjects.id(brand) for brand in watch.brands[chosen].tolist()]

    if finding.kind in STRUCTURAL:
        circumstances, nearest = _circumstances(finding, watch, subjects)
        evidence |= circumstances
        if finding.kind == "repositioning" and "after" in nearest:
            slots.append(nearest["after"])
            if nearest.get("before", slots[1]) != slots[1]:
                words["former"] = f" and no longer {evidence['neighbours_before'][0]['name']}"
    if "sides" in evidence:
        words["sizes"] = [len(side) for side in evidence["sides"]]
        evidence["sides"] = [ids(side) for side in evidence["sides"]]
    if finding.kind == "data":
        words["affected"], evidence["brands"] = len(everyone), ids(everyone[:50])
    for role, slot in zip(("brand", "partner"), slots, strict=False):
        words[role] = subjects.name(int(watch.brands[slot]))
    words |= {"before": evidence.get("share_before"), "after": evidence.get("share_after")}
    summary = _SENTENCES[finding.kind].format_map(evidence | words)
    key = alert_id(finding.kind, time, *ids(slots or everyone))
    return Alert(key, finding.kind, time, ids(slots), summary, evidence)


def _circumstances(
    finding: Finding, watch: Watch, subjects: Subjects
) -> tuple[dict[str, Any], dict[str, int]]:
    """The brand's traffic and neighbours before and after, and its nearest slot on each side."""
    nearest: dict[str, int] = {}
    slot, lengths = finding.slots[0], np.array([finding.days])
    growth = watch.traffic.growth(ALL, lengths)
    known = finding.kind != "entrant"
    first_day = watch.traffic.dates[: watch.traffic.age[slot]].min()
    found: dict[str, Any] = {
        "volume_change": round(growth.change(0, slot), 3) if known else None,
        "reference_since": moment(first_day).isoformat() if known else None,
    }
    split, space = watch.windows.onsets(slot, lengths), watch.space
    others = np.flatnonzero((space.groups >= 0) & (np.arange(len(space.groups)) != slot))
    for side, sample in (("before", split.earlier), ("after", split.recent)):
        found[f"neighbours_{side}"] = neighbours = []
        if not len(others) or sample.size[0] < 5:
            continue
        similarity = space.vectors @ space.place(sample, np.array([slot]))[0]
        for other in others[np.argsort(-similarity[others])[:NEIGHBOURS_NAMED]].tolist():
            nearest.setdefault(side, other)
            brand, score = int(watch.brands[other]), round(float(similarity[other]), 3)
            neighbours.append(
                {"brand": subjects.id(brand), "name": subjects.name(brand), "similarity": score}
            )
        if len(finding.slots) > 1:
            found[f"similarity_{side}"] = round(float(similarity[finding.slots[1]]), 3)
    return found, nearest
