"""Draws series over rank counts as an SVG line chart."""

from __future__ import annotations

import math

from publish import draw_document, draw_text

WIDTH, HEIGHT = 640, 320
LEFT, RIGHT, TOP, BOTTOM = 60, 590, 66, 274
COLOURS = ("#0b6bcb", "#d9a520", "#2d8a57", "#b0603c")
DASH_PATTERNS = ("none", "8 3", "2 3", "8 3 2 3")
MAX_TICK_COUNT = 8


def draw_line_chart(
    title: str, series: dict[str, dict[int, float]], target: float, tick_format: str
) -> str:
    """The rank axis is logarithmic. The value axis starts at zero, and has a line at `target`."""
    rank_counts = sorted({rank_count for values in series.values() for rank_count in values})
    largest = max(target, *(value for values in series.values() for value in values.values()))
    tick = 0.25 * math.ceil(largest / 0.25 / MAX_TICK_COUNT)
    tick_count = int(largest / tick) + 1
    doubling_count = math.log2(rank_counts[-1] / rank_counts[0]) or 1

    def get_x(rank_count: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log2(rank_count / rank_counts[0]) / doubling_count

    def get_y(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * value / (tick * tick_count)

    def draw_rule(value: float, colour: str) -> str:
        return f'<path d="M{LEFT} {get_y(value):.1f}H{RIGHT}" stroke="{colour}"/>'

    centred = 'text-anchor="middle"'
    parts = [draw_text(WIDTH / 2, HEIGHT - 8, "ranks (simulated)", centred)]
    for value in (index * tick for index in range(tick_count + 1)):
        label = draw_text(
            LEFT - 8, get_y(value) + 4, tick_format.format(value), 'text-anchor="end"'
        )
        parts += [draw_rule(value, "#e3e6ea"), label]
    parts += [draw_text(get_x(count), BOTTOM + 18, f"{count:,}", centred) for count in rank_counts]
    parts += [draw_rule(target, "#1c2128"), draw_text(RIGHT + 6, get_y(target) + 4, "target")]
    for index, (name, values) in enumerate(series.items()):
        colour, legend_x = COLOURS[index], LEFT + 120 * index
        stroke = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{DASH_PATTERNS[index]}"'
        positions = [(f"{get_x(count):.1f}", f"{get_y(v):.1f}") for count, v in values.items()]
        path = "L".join(map(" ".join, positions))
        parts += [
            f'<path d="M{legend_x} 44h28M{path}" fill="none" {stroke}/>',
            draw_text(legend_x + 34, 48, name),
            *(f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in positions),
        ]
    return draw_document(title, WIDTH, HEIGHT, parts)
