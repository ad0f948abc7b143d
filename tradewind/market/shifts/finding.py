"""What a test found, before it is put into words."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import log_ndtr


@dataclass
class Finding:
    kind: str
    slots: list[int]  # the brand that moved, then its partner
    days: int  # how many market days ago it began
    surprise: float  # -ln of its chance on a quiet day, over all that was tested
    facts: dict[str, Any] = field(default_factory=dict)
    involved: list[int] = field(default_factory=list)  # other slots that it explains


def surprise(z: np.ndarray) -> np.ndarray:
    """-ln of the chance that a standard normal exceeds z."""
    return -log_ndtr(-z)


def chi_square_z(statistic: np.ndarray, degrees: int) -> np.ndarray:
    """The Wilson-Hilferty normal score."""
    variance = 2 / (9 * degrees)
    return (np.cbrt(statistic / degrees) - 1 + variance) / variance**0.5
