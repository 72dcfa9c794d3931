"""Draws each program's speed-up and its share of the machine's limit, as SVG."""

from dataclasses import dataclass
from math import ceil, floor, log10
from xml.sax.saxutils import escape

from results import rounded

ROW, TOP, WIDTH = 18, 58, 860
SPEEDUP_AXIS, SHARE_AXIS = (200, 560), (640, 800)
FASTER, SLOWER, INK, GRID = "#1f77b4", "#d9541e", "#24292f", "#d8dee4"
LIMIT_COLOURS = {"copy": "#2a9d8f", "FLOP/s": "#7b5ea7"}


@dataclass(frozen=True)
class Bar:
    name: str
    group: str
    speedup: float
    share: tuple[float, str] | None


def _text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK, weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" fill="{colour}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def _box(x: float, other_x: float, y: float, height: float, colour: str) -> str:
    width = max(abs(other_x - x), 1)
    return f'<rect x="{min(x, other_x):.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(bars: list[Bar]) -> str:
    least = floor(3 * log10(min(1, *(bar.speedup for bar in bars)))) / 3
    most = ceil(log10(max(2, *(bar.speedup for bar in bars))))
    bottom = TOP + ROW * len(bars)

    def speedup_x(speedup: float) -> float:
        return SPEEDUP_AXIS[0] + (SPEEDUP_AXIS[1] - SPEEDUP_AXIS[0]) * (log10(speedup) - least) / (most - least)

    def share_x(share: float) -> float:
        return SHARE_AXIS[0] + (SHARE_AXIS[1] - SHARE_AXIS[0]) * min(share, 1)

    parts = [_box(0, WIDTH, 0, bottom + 12, "white")]
    parts.append(_text(SPEEDUP_AXIS[0], 22, "Speed-up over XLA, on a logarithmic scale", weight="bold"))
    parts.append(_text(SHARE_AXIS[0], 22, "Share of the machine's limit", weight="bold"))
    for place, (limit, colour) in enumerate(LIMIT_COLOURS.items()):
        parts.append(_text(SHARE_AXIS[0] + 60 * place, 37, f"■ {limit}", colour=colour))
    speedups = [digit * 10.0**power for power in range(floor(least), most + 1) for digit in (1, 2, 5)]
    ticks = [(speedup_x(s), f"{s:g}x") for s in speedups if least <= log10(s) <= most]
    for x, label in ticks + [(share_x(share), f"{share:.0%}") for share in (0, 0.5, 1)]:
        parts += [_box(x, x, TOP - 2, bottom - TOP + 2, INK if label == "1x" else GRID)]
        parts += [_text(x, TOP - 6, label, "middle")]
    for place, bar in enumerate(bars):
        y = TOP + ROW * place
        if place > 0 and bar.group != bars[place - 1].group:
            parts.append(_box(10, WIDTH - 10, y - 0.5, 1, GRID))
        parts.append(_text(SPEEDUP_AXIS[0] - 12, y + 13, bar.name, "end"))
        parts.append(_box(speedup_x(1), speedup_x(bar.speedup), y + 3, 12, FASTER if bar.speedup >= 1 else SLOWER))
        parts.append(_text(speedup_x(max(bar.speedup, 1)) + 5, y + 13, f"{rounded(bar.speedup)}x"))
        if bar.share:
            share, limit = bar.share
            parts.append(_box(share_x(0), share_x(share), y + 3, 12, LIMIT_COLOURS[limit]))
            parts.append(_text(share_x(share) + 5, y + 13, f"{share:.0%}"))
    size = f'width="{WIDTH}" height="{bottom + 12}" viewBox="0 0 {WIDTH} {bottom + 12}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, *parts, "</svg>\n"])
