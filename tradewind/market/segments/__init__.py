"""Geographic segments: markets grouped by a table's columns, or regions by their brand mix."""

from tradewind.market.segments.plot import elbow_svg
from tradewind.market.segments.regions import segment_regions
from tradewind.market.segments.result import ElbowPoint, Segment, Segmentation, Trait
from tradewind.market.segments.table import segment

__all__ = [
    "ElbowPoint",
    "Segment",
    "Segmentation",
    "Trait",
    "elbow_svg",
    "segment",
    "segment_regions",
]
