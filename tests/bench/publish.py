#!/usr/bin/env python3
"""Prints the results of `./run bench` as Markdown tables, and draws one suite as an SVG chart."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from html import escape
from pathlib import Path

import results
from results import Metric, Table

WIDTH, LABELS, BARS, TOP, BAR, GAP = 760, 130, 440, 62, 11, 13
COLOURS = {"keyfold": "#0b6bcb", "duckdb": "#d9a520", "polars": "#8a94a0", "clickhouse": "#4c9a6a"}
OTHER_COLOUR = "#b0603c"
NAMES = {
    "duckdb": "DuckDB",
    "clickhouse": "ClickHouse",
    "polars": "Polars",
    "polars-streaming": "Polars, streaming",
    "pyspark": "PySpark",
}


def deduplicate(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def format_seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.2 else 2 if value < 20 else 1}f} s"


def format_metric(metric: Metric | None) -> str:
    return metric.format_value() if metric else ""


def format_markdown(table: Table) -> str:
    engines = deduplicate(name for row in table.rows for name in row.seconds)
    metrics = deduplicate(metric.name for row in table.rows for metric in row.metrics)
    header = ["job", *(NAMES.get(name, name) for name in engines)]
    header += metrics
    lines = [header, ["---", *["---:"] * (len(header) - 1)]]
    for row in table.rows:
        by_name = {metric.name: metric for metric in row.metrics}
        times = [
            format_seconds(row.seconds[name]) if name in row.seconds else "" for name in engines
        ]
        cells = [format_metric(by_name.get(name)) for name in metrics]
        lines.append([f"`{row.job}`", *times, *cells])
    if mean := table.compute_mean():
        lines.append([mean.name, *[""] * len(engines), format_metric(mean)])
    notes = [f"- `{row.job}`: {' '.join(row.note.split())}." for row in table.rows if row.note]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join(filter(None, [f"### {table.title}", grid, "\n".join(notes)]))


def draw_text(x: float, y: float, label: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(label)}</text>'


def draw_document(title: str, width: int, height: int, parts: list[str]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
            f' width="{width}" font-family="sans-serif" font-size="12" fill="#1c2128" role="img">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            draw_text(12, 22, title, 'font-size="15" font-weight="bold"'),
            *parts,
            "</svg>\n",
        ]
    )


def draw_bar(x: float, y: float, width: float, engine: str) -> str:
    colour = COLOURS.get(engine, OTHER_COLOUR)
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def merge_polars_engines(seconds: dict[str, float]) -> dict[str, float]:
    merged: dict[str, float] = {}
    for name, value in sorted(seconds.items(), key=lambda item: item[0] != "keyfold"):
        engine = name.removesuffix("-streaming")
        merged[engine] = min(value, merged.get(engine, value))
    return merged


def draw_chart(table: Table) -> str:
    """A bar for each engine's seconds, on one scale that starts at zero."""
    rows = [(row, merge_polars_engines(row.seconds)) for row in table.rows if row.metrics]
    longest = max(value for _, seconds in rows for value in seconds.values())
    title = f"{table.title}: seconds, so shorter is better"
    parts: list[str] = []
    for index, engine in enumerate(deduplicate(name for _, seconds in rows for name in seconds)):
        x = LABELS + 100 * index
        parts += [
            draw_bar(x, 36, BAR, engine),
            draw_text(x + BAR + 5, 45, NAMES.get(engine, engine)),
        ]
    right_aligned = 'text-anchor="end"'
    parts.append(draw_text(WIDTH - 12, 45, rows[0][0].metrics[0].name, right_aligned))
    y = TOP
    for row, seconds in rows:
        middle = y + BAR * len(seconds) / 2 + 4
        parts.append(draw_text(LABELS - 10, middle, row.job, right_aligned))
        parts.append(
            draw_text(
                WIDTH - 12,
                middle,
                row.metrics[0].format_value(),
                f'{right_aligned} font-weight="bold"',
            )
        )
        for engine, value in seconds.items():
            width = BARS * value / longest
            parts.append(draw_bar(LABELS, y, width, engine))
            parts.append(
                draw_text(LABELS + width + 5, y + 9, format_seconds(value), 'font-size="10"')
            )
            y += BAR
        y += GAP
    return draw_document(title, WIDTH, y, parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("suites", nargs="*", help="default: all that the results hold")
    parser.add_argument("--chart", type=Path, help="draw the first of them in this file")
    options = parser.parse_args()
    saved = results.load_tables(options.results)
    if missing := set(options.suites) - set(saved):
        parser.error(f"{options.results} has no results of {', '.join(missing)}")
    tables = [saved[name] for name in options.suites or saved]
    configuration = None
    for table in tables:
        if table.configuration != configuration:
            configuration = table.configuration
            print(
                "Measured with `{options}` on {machine}, with {versions}.\n".format(**configuration)
            )
        print(format_markdown(table), end="\n\n")
    if options.chart:
        options.chart.write_text(draw_chart(tables[0]))


if __name__ == "__main__":
    main()
