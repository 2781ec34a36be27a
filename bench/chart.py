"""The ratios as an SVG bar chart."""

import math
from xml.sax.saxutils import escape

from compare import JAVA, SKEP, Comparison
from report import times

_LEFT, _TOP, _DECADE, _ROW = 320, 56, 150, 28
_DECADES = 3


def _x(ratio: float) -> float:
    return round(_LEFT + _DECADE * min(max(math.log10(ratio), 0), _DECADES), 1)


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _line(x: float, top: float, bottom: float, colour: str, width: int) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def chart(comparison: Comparison) -> str:
    bottom = _TOP + _ROW * len(comparison.results)
    width, height = _LEFT + _DECADES * _DECADE + 40, bottom + 32
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(16, 24, "Skep's calls a second on PostgreSQL, as a multiple of the Java servers'"),
        _text(16, 42, "The scale is logarithmic. A black mark is the target."),
    ]
    for ratio in (10**power for power in range(_DECADES + 1)):
        parts += [_line(_x(ratio), _TOP, bottom, "#ddd", 1), _text(_x(ratio), bottom + 18, f"{ratio:,}x", "middle")]
    for row, (workload, results) in enumerate(comparison.results.items()):
        top, ratio = _TOP + row * _ROW, results[SKEP].rate / results[JAVA].rate
        parts += [
            _text(_LEFT - 10, top + 18, workload.title.replace("`", ""), "end"),
            f'<rect x="{_LEFT}" y="{top + 5}" width="{_x(ratio) - _LEFT:.1f}" height="18" fill="#e8a317"/>',
            _line(_x(workload.target), top + 2, top + 26, "#222", 2),
            _text(_x(max(ratio, workload.target)) + 8, top + 18, times(ratio)),
        ]
    return "\n".join([*parts, "</svg>", ""])
