#!/usr/bin/env python3
"""Simulates shuffles of 1 GiB a rank, and prints the tables of docs/scaling.md.

Each run updates its points in --results. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import mean
from typing import Any

from line_chart import draw_line_chart

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "slurm"))

from simulation import Cluster  # noqa: E402

WORKLOADS = ("reduce", "sort", "join", "zipf-join")
ROWS_PER_RANK = 1 << 26  # of two 64-bit integers
MAX_EXCHANGE_RATIO = 1.25
MIN_EFFICIENCY = 0.8
BASE_RANK_COUNT = 128  # of the weak efficiency


@dataclass(frozen=True)
class Point:
    workload: str
    rank_count: int
    sent_bytes: float  # the mean over the ranks
    exchange_seconds: float  # the whole job, if computing takes no time
    bare_seconds: float
    total_seconds: float
    computing_seconds: float  # the mean over the ranks

    @property
    def exchange_ratio(self) -> float:
        return self.exchange_seconds / self.bare_seconds


def build_pairs(row_count: int, key: str = "b * 2147483647 + a") -> str:
    """Pseudo-random keys and values, which the shuffle cannot pack."""
    return (
        f"range {row_count} then map 'a = (id + 1) * 1103515245 % 2147483647'"
        f" 'b = (a * a + 12345) % 2147483629' 'k = {key}' 'v = a * 2147483629 + b'"
        " then key-by k then select k,v"
    )


def build_steps(workload: str, row_count: int) -> list[str]:
    """The last filter reads every field, so that none is pruned, and passes no record."""
    half = row_count // 2
    left = right = build_pairs(half)
    if workload == "zipf-join":
        left = build_pairs(half, f"floor(exp(b / 2147483629 * log({half})))")
        right = build_pairs(half, "id")
    if workload == "reduce":
        steps, total = f"{build_pairs(row_count)} then reduce-by-key max", "v"
    elif workload == "sort":
        steps, total = f"{build_pairs(row_count)} then sort-by-key then zip-with-index", "v + index"
    else:
        steps = f"{right} then rename v=w then as other then {left} then join other"
        total = "v + w"
    return shlex.split(f"{steps} then filter 'k + 0.0 + {total} < 0' then count")


def run_simulation(command: list[str | Path], cluster: Cluster, rank_count: int) -> str:
    environment = cluster.make_environment(rank_count)
    return subprocess.check_output(command, env=environment, text=True)


def simulate_job(build: Path, cluster: Cluster, workload: str, rank_count: int) -> Any:
    """Returns the job's profile."""
    steps = build_steps(workload, ROWS_PER_RANK // cluster.scale * rank_count)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "profile.json")
        command: list[str | Path] = [build / "keyfold-smpi", "--quiet", "--profile", path, *steps]
        run_simulation(command, cluster, rank_count)
        cluster.annotate_profile(path)
        return json.loads(path.read_text(encoding="utf-8"))


def get_rank_mean(profile: Any, metric: str) -> float:
    return float(sum(mean(stage[metric]) for stage in profile["stages"]))


def measure_point(build: Path, cluster: Cluster, workload: str, rank_count: int) -> Point:
    network_only = replace(cluster, cpu_factor=0)
    exchange = simulate_job(build, network_only, workload, rank_count)
    sent_bytes = get_rank_mean(exchange, "shuffled_bytes")
    bare = run_simulation(
        [build / "bench.alltoallv", str(sent_bytes), "flows"], network_only, rank_count
    )
    total = simulate_job(build, cluster, workload, rank_count)
    return Point(
        workload,
        rank_count,
        sent_bytes,
        exchange["seconds"],
        float(bare),
        total["seconds"],
        get_rank_mean(total, "computing"),
    )


def compute_efficiencies(points: list[Point]) -> dict[Point, float]:
    """Of the points whose workload has a base point, from that one up."""
    bases = {p.workload: p.total_seconds for p in points if p.rank_count == BASE_RANK_COUNT}
    return {
        point: bases[point.workload] / point.total_seconds
        for point in points
        if point.workload in bases and point.rank_count >= BASE_RANK_COUNT
    }


def print_table(points: list[Point], efficiencies: dict[Point, float]) -> None:
    print("| job | ranks | sent | exchange | bare | ratio | computing | total | efficiency |")
    print("| --- |" + " ---: |" * 8)
    for point in points:
        efficiency = f"{efficiencies[point]:.0%}" if point in efficiencies else ""
        print(
            f"| {point.workload} | {point.rank_count:,} | {point.sent_bytes / 2**30:.2f} GiB"
            f" | {point.exchange_seconds:.2f} s | {point.bare_seconds:.2f} s"
            f" | {point.exchange_ratio:.2f}× | {point.computing_seconds:.1f} s"
            f" | {point.total_seconds:.1f} s | {efficiency} |"
        )


def group_by_workload(values: dict[Point, float]) -> dict[str, dict[int, float]]:
    series: dict[str, dict[int, float]] = {}
    for point, value in values.items():
        series.setdefault(point.workload, {})[point.rank_count] = value
    return series


def write_charts(directory: Path, points: list[Point], efficiencies: dict[Point, float]) -> None:
    ratios = group_by_workload({point: point.exchange_ratio for point in points})
    title = "Simulated: the exchange's time over a bare all-to-all's; lower is better"
    chart = draw_line_chart(title, ratios, MAX_EXCHANGE_RATIO, "{:.2f}×")
    (directory / "scaling-exchange.svg").write_text(chart, encoding="utf-8")
    if efficiencies:
        title = f"Simulated: weak efficiency from {BASE_RANK_COUNT} ranks, computing included"
        chart = draw_line_chart(title, group_by_workload(efficiencies), MIN_EFFICIENCY, "{:.0%}")
        (directory / "scaling-efficiency.svg").write_text(chart, encoding="utf-8")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--ranks", type=int, nargs="*", default=[64, 128, 256, 512], help="none: only print")
    add("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    add("--scale", type=int, default=256, help="process 1/SCALE of the data")
    add("--build", type=Path, default=ROOT / "build-smpi", help="built with KEYFOLD_SMPI")
    add("--results", type=Path, help="default: scaling-SCALE.json in --build")
    add("--charts", type=Path, metavar="DIRECTORY", help="write the SVG charts there")
    options = parser.parse_args()
    if any(rank_count < 2 for rank_count in options.ranks):
        parser.error("--ranks must be at least 2")
    if not (options.build / "keyfold-smpi").exists():
        parser.error(f"{options.build} has no keyfold-smpi; build it with -DKEYFOLD_SMPI=ON")
    options.results = options.results or options.build / f"scaling-{options.scale}.json"
    return options


def main() -> int:
    options = parse_options()
    cluster = Cluster(scale=options.scale)
    saved = json.loads(options.results.read_text()) if options.results.exists() else []
    points = [Point(**fields) for fields in saved]
    for rank_count in options.ranks:
        for workload in options.workloads:
            print(f"{workload}, {rank_count} ranks", file=sys.stderr, flush=True)
            points = [p for p in points if (p.workload, p.rank_count) != (workload, rank_count)]
            points.append(measure_point(options.build.resolve(), cluster, workload, rank_count))
            points.sort(key=lambda point: (WORKLOADS.index(point.workload), point.rank_count))
            options.results.write_text(json.dumps([asdict(point) for point in points], indent=1))
    efficiencies = compute_efficiencies(points)
    print_table(points, efficiencies)
    if options.charts and points:
        write_charts(options.charts, points, efficiencies)
    return int(
        any(point.exchange_ratio > MAX_EXCHANGE_RATIO for point in points)
        or any(efficiency < MIN_EFFICIENCY for efficiency in efficiencies.values())
    )


if __name__ == "__main__":
    sys.exit(main())
