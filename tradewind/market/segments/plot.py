"""The elbow plot."""

from __future__ import annotations

from tradewind.market.segments.result import Segmentation

_WIDTH, _HEIGHT = 560, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 536, 24, 268


def elbow_svg(segmentation: Segmentation) -> str:
    """A picture that holds only numbers, so it is safe to place in a page as it is."""
    curve, chosen = segmentation.elbow, segmentation.k
    most = max([2, *(point.k for point in curve)])
    total = max((point.inertia for point in curve), default=0) or 1
    xs = [_LEFT + (point.k - 1) / (most - 1) * (_RIGHT - _LEFT) for point in curve]
    ys = [_height(point.inertia / total) for point in curve]
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    shapes = []
    for share in (0, 0.25, 0.5, 0.75, 1):
        y = _height(share)
        shapes.append(f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="currentColor" opacity=".15"/>')
        shapes.append(f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{share:.0%}</text>')
    shapes.append(f'<polyline points="{line}" fill="none" stroke="#2f7ec1" stroke-width="2"/>')
    for point, x, y in zip(curve, xs, ys, strict=True):
        radius, colour = (6, "#d9661f") if point.k == chosen else (3, "#2f7ec1")
        shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}"/>')
        shapes.append(f'<text x="{x:.1f}" y="{_BOTTOM + 18}">{point.k}</text>')
        if point.k == chosen:
            shapes.append(
                f'<text x="{x:.1f}" y="{y - 12:.1f}" font-weight="bold">k = {chosen}</text>'
            )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="12" text-anchor="middle" fill="currentColor">'
        f"<title>Elbow plot: k = {chosen}</title>{''.join(shapes)}"
        f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_HEIGHT - 10}">Number of segments</text>'
        f'<text transform="translate(14 {(_TOP + _BOTTOM) // 2}) rotate(-90)">'
        "Variation left within segments</text></svg>"
    )


def _height(share: float) -> float:
    return _BOTTOM - share * (_BOTTOM - _TOP)
